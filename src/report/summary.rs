//! `info --summary`: totals by dtype, and the largest tensors.

use serde_json::json;

use super::info::{HeaderFacts, SeenTies, Total};
use super::table::aligned;
use super::{Console, Style, Survey, Verdict};
use crate::error::Result;
use crate::phrases::{counted, listed, shown, size};

/// How many of the largest are named.
const LARGEST: usize = 5;

/// The report of `info --summary`. The values of tied tensors count once.
#[derive(Default)]
pub struct SummaryReport {
    json: bool,
    all: Total,
    ties: SeenTies,
    /// By the dtype and any other type in which it is stored, in ascending order.
    by_dtype: Vec<((String, Option<String>), Total)>,
    largest: Vec<(String, HeaderFacts)>,
}

impl SummaryReport {
    /// A report as text, or as one JSON object.
    pub fn new(json: bool) -> Self {
        Self {
            json,
            ..Self::default()
        }
    }
}

impl Survey for SummaryReport {
    type Finding = HeaderFacts;

    fn record(&mut self, _: &mut Console, name: &str, facts: HeaderFacts) -> Result<()> {
        let stored = facts
            .labels
            .as_ref()
            .and_then(|it| it.encoding.stored_as.clone());
        let is_repeated = self.ties.is_repeated(&facts);
        self.all.add(&facts, is_repeated);
        let key = (facts.dtype.clone(), stored);
        let place = self.by_dtype.partition_point(|(known, _)| *known < key);
        if self
            .by_dtype
            .get(place)
            .is_none_or(|(known, _)| *known != key)
        {
            self.by_dtype.insert(place, (key, Total::default()));
        }
        self.by_dtype[place].1.add(&facts, is_repeated);
        if is_repeated {
            return Ok(());
        }
        let rank = self
            .largest
            .partition_point(|(_, it)| it.bytes >= facts.bytes);
        self.largest.insert(rank, (name.into(), facts));
        self.largest.truncate(LARGEST);
        Ok(())
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        let mut groups = Vec::from_iter(&self.by_dtype);
        groups.sort_by_key(|(_, total)| std::cmp::Reverse(total.bytes));
        let Total {
            tensors,
            values,
            bytes,
            stored_bytes,
        } = self.all;
        if tensors == 0 {
            return Ok(Verdict::Fine);
        }
        if self.json {
            let dtypes = Vec::from_iter(groups.iter().map(|((dtype, stored), total)| {
                json!({"dtype": dtype, "stored": stored, "tensors": total.tensors, "values": total.values, "bytes": total.bytes, "stored_bytes": total.stored_bytes})
            }));
            let largest = Vec::from_iter(self.largest.iter().map(|(name, facts)| {
                json!({"name": name, "dtype": facts.dtype, "shape": facts.shape, "bytes": facts.bytes})
            }));
            console.json(&json!({"tensors": tensors, "values": values, "bytes": bytes, "stored_bytes": stored_bytes, "dtypes": dtypes, "largest": largest}))?;
            return Ok(Verdict::Fine);
        }
        let totals = Vec::from_iter(groups.iter().map(|((dtype, stored), total)| {
            let stored = stored
                .as_ref()
                .map(|it| format!(" from {it}"))
                .unwrap_or_default();
            [
                format!("{}{stored}", shown(dtype)),
                counted(total.tensors, "tensor"),
                counted(total.values, "value"),
                total.sizes(),
            ]
        }));
        let largest = Vec::from_iter(self.largest.iter().map(|(name, facts)| {
            [
                shown(name).into(),
                shown(&facts.dtype).into(),
                listed(&facts.shape),
                facts.bytes.map(size).unwrap_or_default(),
            ]
        }));
        for (heading, lines) in [
            (self.all.to_string(), aligned(&totals, &[1, 2, 3])),
            ("largest".into(), aligned(&largest, &[3])),
        ] {
            console.line(console.styled(Style::Strong, heading))?;
            lines
                .iter()
                .try_for_each(|line| console.wrapped_line(&format!("  {line}")))?;
        }
        Ok(Verdict::Fine)
    }
}
