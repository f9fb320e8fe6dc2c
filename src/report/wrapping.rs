//! Breaking a line of a report that is wider than the terminal.
//!
//! A line breaks between clauses where it can, and else between words. A shape, an index or a command
//! in backticks stays whole unless it is too long for a line. A word is never cut, but a list in square brackets
//! may break after a comma.

use unicode_width::UnicodeWidthStr;

/// How well a space serves as a break, from worst to best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum BreakAt {
    InsideBrackets,
    Word,
    Clause,
}

/// The columns that a text takes on a terminal, where the escapes for styles take none.
pub fn visible_width(text: &str) -> usize {
    let mut parts = text.split('\x1b');
    let plain = parts.next().map_or(0, UnicodeWidthStr::width);
    let after_escape = |part: &str| part.split_once('m').map_or(0, |(_, rest)| rest.width());
    plain + parts.map(after_escape).sum::<usize>()
}

/// The last of the best breaks within `columns`, or else the first break beyond them.
fn best_break(line: &str, columns: usize) -> Option<usize> {
    let (mut depth, mut is_quoted, mut best) = (0usize, false, None);
    for (at, letter) in line.char_indices().skip_while(|it| it.1 == ' ') {
        let before = &line[..at];
        let is_in_list = depth > 0 && before.rfind('[') > before.rfind('(');
        if letter == ' ' || (is_in_list && before.ends_with(',')) {
            let quality = match visible_width(before) {
                width if width > columns => return Some(best.map_or(at, |(_, at)| at)),
                _ if depth > 0 || is_quoted => BreakAt::InsideBrackets,
                width if 3 * width > columns && before.ends_with([',', ';', ':', ' ']) => {
                    BreakAt::Clause
                }
                _ => BreakAt::Word,
            };
            best = best.max(Some((quality, at)));
        }
        match letter {
            '[' | '(' if !before.ends_with('\x1b') => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            '`' => is_quoted = !is_quoted,
            _ => {}
        }
    }
    best.map(|(_, at)| at)
}

/// The line with breaks that make it fit `columns`. What follows a break is indented by two more spaces.
pub fn wrap(line: &str, columns: usize) -> String {
    let indent = line.len() - line.trim_start_matches(' ').len() + 2;
    let (mut text, mut rest) = (String::new(), line.trim_end().to_owned());
    while visible_width(&rest) > columns
        && let Some(at) = best_break(&rest, columns)
    {
        text.extend([rest[..at].trim_end(), "\n"]);
        rest = format!("{:indent$}{}", "", rest[at..].trim_start());
    }
    text + &rest
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn clauses_and_brackets_stay_whole_and_styles_take_no_room() {
        for (line, wrapped) in [
            ("max abs 1, max rel 2", "max abs 1,\n  max rel 2"),
            ("[[1.25,2.5],[3.75,4.125]]", "[[1.25,2.5],\n  [3.75,4.125]]"),
            ("  at index [1, 2, 3]", "  at index\n    [1, 2, 3]"),
            (
                "a_name_of_too_many_letters b",
                "a_name_of_too_many_letters\n  b",
            ),
            (
                "\x1b[1mhint:\x1b[0m 0123456789",
                "\x1b[1mhint:\x1b[0m 0123456789",
            ),
        ] {
            assert_eq!(wrap(line, 16), wrapped);
        }
    }
}
