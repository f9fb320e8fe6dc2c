//! tifffile's own convention: the first page of each series describes its shape in JSON.

use serde::Deserialize;

use super::file::{PagePurpose, Subfile, TiffFile};
use super::page::PageForm;
use super::series::{PageArrangement, Series, SeriesAxis, places};
use super::tags::IMAGE_DESCRIPTION;
use crate::error::Result;

#[derive(Default, Deserialize)]
struct ShapeDescription {
    shape: Vec<usize>,
    /// A letter for each axis.
    #[serde(default)]
    axes: serde_json::Value,
    /// Whether only the first page has a directory.
    #[serde(default)]
    truncated: bool,
}

impl ShapeDescription {
    fn of(subfile: &Subfile) -> Result<Option<Self>> {
        Ok(subfile
            .descriptions()?
            .iter()
            .find_map(|it| Self::parse(it)))
    }

    fn parse(text: &str) -> Option<Self> {
        // Early versions wrote a tuple.
        if let Some(tuple) = text.strip_prefix("shape=(") {
            let lengths = tuple.trim_end_matches([')', ',']).split(',');
            let shape = lengths.map(|len| len.trim().parse().ok());
            return Some(Self {
                shape: shape.collect::<Option<_>>()?,
                ..Self::default()
            });
        }
        // Python writes `NaN` among the user's metadata, which is no JSON.
        let json = text.replace("NaN", "0").replace("Infinity", "0");
        serde_json::from_str(&json).ok()
    }

    /// `None` if the shape does not end with that of the page, as after a crop by another program.
    fn axes(&self, form: &PageForm) -> Option<Vec<SeriesAxis>> {
        let mut axes = Vec::from_iter(self.shape.iter().map(|&len| SeriesAxis::new("", len)));
        let mut unmatched = SeriesAxis::of_page(form);
        for axis in axes.iter_mut().rev() {
            while axis.len != 1 && unmatched.pop_if(|it| it.len == 1).is_some() {}
            match unmatched.pop_if(|it| it.len == axis.len) {
                Some(own) => *axis = own,
                None if axis.len == 1 || unmatched.is_empty() => {}
                None => return None,
            }
        }
        if places(&unmatched) != 1 || places(&axes) == 0 {
            return None;
        }
        let letters = self
            .axes
            .as_str()
            .filter(|it| it.chars().count() == axes.len());
        let named = letters.map(|letters| letters.chars().zip(&self.shape));
        Some(named.map_or(axes, |it| {
            it.map(|(letter, &len)| SeriesAxis::of_letter(letter, len))
                .collect()
        }))
    }
}

/// The series of a file in which every image belongs to a description.
pub fn arrangement(file: &TiffFile) -> Result<PageArrangement> {
    let images = file
        .chain
        .iter()
        .filter(|it| it.purpose == PagePurpose::Image);
    let images = Vec::from_iter(images.cloned());
    let (mut rest, mut all) = (&images[..], Vec::new());
    let mut tag_bytes = 0usize;
    while let Some(first) = rest.first() {
        tag_bytes = tag_bytes.saturating_add(first.directory()?.bytes_with(&[IMAGE_DESCRIPTION]));
        first.container.check_tag_bytes(tag_bytes)?;
        let (Ok(page), Some(description)) = (&first.page, ShapeDescription::of(first)?) else {
            return Ok(PageArrangement::Undeclared);
        };
        let Some(axes) = description.axes(&page.form) else {
            return Ok(PageArrangement::Undeclared);
        };
        let declared = places(&axes) / page.form.elements();
        let directories = if description.truncated { 1 } else { declared };
        let Some(pages) = rest.split_off(..directories) else {
            return Ok(PageArrangement::miscounted(
                "tifffile",
                declared,
                rest.len(),
            ));
        };
        all.push(Series::shaped(pages.into(), axes));
    }
    if all.is_empty() {
        return Ok(PageArrangement::Undeclared);
    }
    all.extend(Series::of_alike(file.nested.clone()));
    Ok(PageArrangement::Series(all))
}
