//! An outcome in words, without colour, and as JSON.

use serde_json::{Value, json};

use super::criteria::UnmetCriterion;
use super::outcome::{Evidence, Measured, PairOutcome, Reason};
use super::tally::{Mismatch, Peak};
use crate::labels::Name;
use crate::phrases::{counted, listed, shown};
use crate::report::table::aligned;
use crate::report::words::rounded;

impl PairOutcome {
    /// The object that `--json` gives for the pair. A figure that is infinite or undefined is null.
    pub fn json(&self, name: &str) -> Value {
        let measured = self.measured();
        let tally = measured.map(|measured| &measured.tally);
        let sums = tally.map(|tally| tally.summary.sums);
        let worst_index = measured.and_then(|measured| {
            let worst = measured.tally.worst.first()?;
            (measured.mismatches() > 0).then(|| measured.region.index_of(worst.at).to_vec())
        });
        let mut object = json!({
            "name": name,
            "match": self.reason.is_none(),
            "reason": self.reason.map(Reason::name),
            "mismatches": measured.map(Measured::mismatches),
            "max_abs": tally.map(|tally| tally.max_abs.value),
            "max_rel": tally.map(|tally| tally.max_rel.value),
            "worst_index": worst_index,
            "cosine": sums.and_then(|sums| sums.cosine()),
            "hints": self.hints,
            "rmse": sums.and_then(|sums| sums.rmse()),
            "rel_l2": sums.and_then(|sums| sums.rel_l2()),
        });
        if let Some(place) = measured
            .and_then(|it| it.places.first())
            .filter(|it| !it.is_empty() && worst_index.is_some())
        {
            object["worst_place"] = place
                .iter()
                .map(|(name, value)| (name.to_string(), value.as_str()))
                .collect();
        }
        if self.reason == Some(Reason::Labels) {
            object["labels"] = self.label_difference.as_str().into();
        }
        if let Some(partner) = &self.partner {
            object["got"] = partner.name.as_str().into();
            object["transposed"] = partner.is_transposed.into();
        }
        if let Evidence::Error(error) = &self.evidence {
            object["error"] = error.to_string().into();
        }
        object
    }

    /// What differs, in a few words.
    pub fn headline(&self) -> String {
        let [got, expected] = &self.descriptions;
        match (self.reason, &self.evidence) {
            (_, Evidence::Error(error)) => error.to_string(),
            (None, Evidence::Elsewhere) => "its values fall to other shares".into(),
            (Some(Reason::Missing), _) => "only in EXPECTED".into(),
            (Some(Reason::Labels), _) => self.label_difference.clone(),
            (Some(Reason::Extra), _) => "only in GOT".into(),
            (Some(Reason::Values), Evidence::Values(measured)) => measured.faults(),
            (
                Some(_),
                Evidence::Elements {
                    differing,
                    all,
                    first,
                },
            ) => {
                format!(
                    "{}, first at {}",
                    share(*differing, *all, "element"),
                    listed(first)
                )
            }
            (Some(_), &Evidence::Bytes { differing, all }) => share(differing, all, "byte"),
            (Some(_), _) => format!("got {got}, expected {expected}"),
            (None, _) if let Some(partner) = &self.partner => {
                let how = if partner.is_transposed {
                    " transposed"
                } else {
                    ""
                };
                format!("is {}{how}, {expected}", shown(&partner.name))
            }
            (None, _) => expected.clone(),
        }
    }

    /// The headline and the main figures, for a row of a table. In a ranked table they include `rel_l2`, by
    /// which it is ranked.
    pub fn one_line(&self, is_ranked: bool) -> String {
        let errors = self
            .measured()
            .into_iter()
            .flat_map(|m| m.errors(false, is_ranked));
        let worst = self
            .measured()
            .filter(|it| it.mismatches() > 0)
            .and_then(|it| it.places.first());
        let place = worst
            .filter(|it| !it.is_empty())
            .map(|it| format!("worst at {}", spelled(it)));
        let not_finite = self
            .measured()
            .map(|it| it.tally.summary.not_finite)
            .filter(|&places| places > 0);
        let parts: Vec<_> = [self.headline()]
            .into_iter()
            .chain(not_finite.map(|places| format!("{places} in NaN or infinity")))
            .chain(errors)
            .chain(place)
            .collect();
        parts.join(", ")
    }

    /// The figures, the worst places, and what would pass.
    pub fn details(&self) -> Vec<String> {
        let Some(measured) = self.measured() else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        if self.reason == Some(Reason::Dtype)
            || (self.reason == Some(Reason::Labels) && measured.mismatches() > 0)
        {
            lines.push(measured.faults());
        }
        let errors = measured.errors(true, false);
        lines.extend((!errors.is_empty()).then(|| errors.join(", ")));
        if measured.mismatches() > 0 {
            lines.extend(measured.worst_places());
            lines.extend(measured.shared_slice());
            lines.extend(measured.advice());
        }
        lines
    }
}

/// A place by its coordinates, as `sel` takes it.
fn spelled(place: &[(Name, String)]) -> String {
    Vec::from_iter(
        place
            .iter()
            .map(|(name, value)| format!("{}={value}", shown(name))),
    )
    .join(",")
}

fn share(differing: usize, all: usize, noun: &str) -> String {
    let percent = rounded(100.0 * differing as f64 / all as f64, 3);
    let verb = if differing == 1 { "differs" } else { "differ" };
    format!("{differing} of {} {verb} ({percent}%)", counted(all, noun))
}

/// A finite tolerance that is no less than `needed`. It has two digits, except at the ends of `float64`'s range.
pub(super) fn sufficient(needed: f64) -> String {
    let unit = 10f64.powf(needed.log10().floor() - 1.0);
    // Just below a round number, the first three all round to that. Ten units pass a power of ten.
    let candidates = [0.0, 0.5, 1.0, 10.0].map(|units| rounded(needed + units * unit, 2));
    // Exactly enough might not survive the rounding of `rtol * |expected|`.
    let is_enough = |value: f64| value > needed * (1.0 + 1e-12) && value.is_finite();
    let short = candidates
        .into_iter()
        .find(|text| text.parse().is_ok_and(is_enough));
    short.unwrap_or_else(|| rounded(needed, 17))
}

/// With as many digits as it takes to tell `value` from `bound`.
fn apart_from(value: f64, bound: f64) -> String {
    let mut spellings = (3..=17).map(|digits| rounded(value, digits));
    let is_apart = |text: &String| {
        let order = |number: f64| number.partial_cmp(&bound);
        text.parse().is_ok_and(|shown| order(shown) == order(value))
    };
    spellings.find(is_apart).unwrap_or(value.to_string())
}

impl Measured {
    fn shortfalls(&self) -> Vec<UnmetCriterion> {
        self.criteria.shortfalls(&self.tally.summary.sums)
    }

    /// Which criteria are not met.
    fn faults(&self) -> String {
        let summary = &self.tally.summary;
        let (cosine, rel_l2) = (summary.sums.cosine(), summary.sums.rel_l2());
        let describe = |shortfall| match (shortfall, cosine) {
            (UnmetCriterion::Cosine(_), None) => {
                "there is no cosine, as one side is all zeros".into()
            }
            (UnmetCriterion::Cosine(least), Some(cosine)) => {
                format!("cosine {} is below {least}", apart_from(cosine, least))
            }
            (UnmetCriterion::RelL2(most), _) => {
                let error = apart_from(rel_l2.unwrap_or(f64::NAN), most);
                format!("rel l2 {error} is above {most:?}")
            }
        };
        let mut faults: Vec<String> = self.shortfalls().into_iter().map(describe).collect();
        let bad_values = self.criteria.bad_values(summary);
        if bad_values > 0 || faults.is_empty() {
            faults.insert(0, share(bad_values, self.region.count(), "value"));
        }
        faults.join(", ")
    }

    fn index(&self, at: usize) -> String {
        listed(&self.region.index_of(at))
    }

    /// The largest errors and the figures for the whole pair, where they say anything new.
    fn errors(&self, with_places: bool, with_rel_l2: bool) -> Vec<String> {
        let tally = &self.tally;
        if tally.max_abs.value == 0.0 {
            return Vec::new();
        }
        let peak = |label, Peak { value, at }| {
            let place = with_places.then(|| format!(" at {}", self.index(at)));
            let place = place.unwrap_or_default();
            (value > 0.0).then(|| format!("max {label} {}{place}", rounded(value, 3)))
        };
        let sums = &tally.summary.sums;
        let mut cosine = sums.cosine();
        let mut rel_l2 = sums
            .rel_l2()
            .filter(|_| with_rel_l2 || self.criteria.judges_whole());
        for shortfall in self.shortfalls() {
            match shortfall {
                UnmetCriterion::Cosine(_) => cosine = None,
                UnmetCriterion::RelL2(_) => rel_l2 = None,
            }
        }
        let figures = [
            peak("abs", tally.max_abs),
            peak("rel", tally.max_rel),
            cosine.map(|cosine| format!("cosine {cosine:.6}")),
            rel_l2.map(|error| format!("rel l2 {}", rounded(error, 3))),
        ];
        figures.into_iter().flatten().collect()
    }

    fn worst_places(&self) -> Vec<String> {
        let row = |(place, coordinates): (&Mismatch, &Vec<_>)| {
            let error = place.abs.is_finite().then(|| rounded(place.abs, 3));
            [
                self.index(place.at),
                place.got.text(self.dtypes[0]),
                place.expected.text(self.dtypes[1]),
                error.unwrap_or("-".into()),
                spelled(coordinates),
            ]
        };
        let mut rows = vec![["index", "got", "expected", "error", ""].map(String::from)];
        rows.extend(self.tally.worst.iter().zip(&self.places).map(row));
        let lines = aligned(&rows, &[1, 2, 3]);
        lines.iter().map(|line| format!("  {line}")).collect()
    }

    fn shared_slice(&self) -> Option<String> {
        let indices = self.tally.slice.indices()?;
        let item = |(index, start): (&Option<usize>, &usize)| {
            index.map_or(":".into(), |at| (start + at).to_string())
        };
        let items: Vec<_> = indices.iter().zip(&self.region.start).map(item).collect();
        (self.mismatches() > 1).then(|| format!("all in {}", listed(&items)))
    }

    /// The tolerance that would pass, where the headline does not show it.
    fn advice(&self) -> Option<String> {
        let tally = &self.tally;
        if tally.summary.not_finite > 0 {
            let places = counted(tally.summary.not_finite, "place");
            return Some(format!(
                "no tolerance would pass: NaN or infinity differs in {places}"
            ));
        }
        if !self.shortfalls().is_empty() {
            return None;
        }
        if tally.max_abs.value == f64::MAX {
            return Some("no tolerance would pass: a difference overflows float64".into());
        }
        let mut advice = format!("would pass with --atol {}", sufficient(tally.max_abs.value));
        if !tally.summary.off_zero && tally.max_rel.value < f64::MAX {
            advice += &format!(" or --rtol {}", sufficient(tally.max_rel.value));
        }
        Some(advice)
    }
}
