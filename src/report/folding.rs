//! Rows of a model's layers that are alike, folded into one: `h.{0..11}.attn.weight`.

use indexmap::IndexMap;

/// The cells of a row, of which the first is a name.
type NamedRow<const N: usize> = [String; N];

/// A name around the last of its numbers that is a whole part of it, and is neither the first part nor the last.
fn around_number(name: &str) -> Option<(&str, usize, &str)> {
    name.rmatch_indices('.').find_map(|(end, _)| {
        let before = name[..end].trim_end_matches(|c: char| c.is_ascii_digit());
        let number: usize = name[before.len()..end].parse().ok()?;
        let is_layer = before.contains(':')
            && before.ends_with(['.', ':'])
            && number.to_string().len() == end - before.len();
        is_layer.then_some((before, number, &name[end..]))
    })
}

/// `{0..3,7}`.
fn spelled(numbers: &mut [usize]) -> String {
    numbers.sort_unstable();
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    };
    let runs = Vec::from_iter(
        numbers
            .chunk_by(|a, b| a.checked_add(1) == Some(*b))
            .map(run),
    );
    format!("{{{}}}", runs.join(","))
}

/// Folds the rows that differ in nothing but a number in their names, each where the first of them stood.
pub fn folded<const N: usize>(mut rows: Vec<NamedRow<N>>) -> Vec<NamedRow<N>> {
    // Each round folds one level, such as the experts within the layers.
    loop {
        let (before, mut groups) = (rows.len(), IndexMap::<_, (String, Vec<usize>)>::new());
        for mut row in rows {
            let name = std::mem::take(&mut row[0]);
            let (start, number, end) = match around_number(&name) {
                Some((start, number, end)) => (start.to_owned(), Some(number), end.to_owned()),
                None => (format!("{}", groups.len()), None, String::new()),
            };
            groups
                .entry((start, end, row))
                .or_insert((name, Vec::new()))
                .1
                .extend(number);
        }
        let fold = |((start, end, mut row), (name, mut numbers)): (
            (String, String, NamedRow<N>),
            (String, Vec<usize>),
        )| {
            row[0] = if numbers.len() > 1 {
                format!("{start}{}{end}", spelled(&mut numbers))
            } else {
                name
            };
            row
        };
        rows = groups.into_iter().map(fold).collect();
        if rows.len() == before {
            return rows;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn experts_fold_within_layers_and_an_odd_one_stays_apart() {
        let mut rows = vec![["m:bias.0", "a"].map(String::from)];
        for (layer, expert) in (0..5).flat_map(|layer| (0..3).map(move |expert| (layer, expert))) {
            rows.push([
                format!("m:h.{layer}.e.{expert}.w"),
                if layer == 3 { "b" } else { "a" }.into(),
            ]);
        }
        let names = Vec::from_iter(super::folded(rows).into_iter().map(|[name, _]| name));
        assert_eq!(
            names,
            ["m:bias.0", "m:h.{0..2,4}.e.{0..2}.w", "m:h.3.e.{0..2}.w"]
        );
    }
}
