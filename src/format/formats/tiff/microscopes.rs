//! The conventions of instrument makers, which lie in tags and headers of their own.

use super::directory::{part, text};
use super::file::TiffFile;
use super::series::{PAGE, PageArrangement, Series, SeriesAxis, places};
use crate::error::{Result, fail};

const MD_FILE_TAG: u16 = 33445;
const OLYMPUS_INI: u16 = 33471;
const METAMORPH_PLANES: u16 = 33629;
const FLUOVIEW_HEADER: u16 = 34361;
const LSM_INFO: u16 = 34412;
const AGILENT_BINARY: u16 = 37701;

/// Zeiss LSM: each page holds the channels of one plane, and is followed by its thumbnail.
pub fn zeiss_lsm(file: &TiffFile) -> Result<PageArrangement> {
    let (first, container) = (file.first(), &file.first().container);
    let Some(info) = first.directory()?.pointer(LSM_INFO) else {
        return Ok(PageArrangement::Undeclared);
    };
    if container.bytes.len() > u32::MAX as usize {
        fail!(
            Unsupported,
            "it is a Zeiss LSM file of over 4 GiB, whose offsets wrap round, which tensor cannot read"
        );
    }
    let size = container.number_at(info.saturating_add(4), 4)?;
    // Older versions of the structure end sooner.
    let length = |offset: usize| match offset + 4 <= size {
        true => Ok(container.number_at(info + offset, 4)?.max(1)),
        false => Result::Ok(1),
    };
    let scan_type = container.number_at(info + 88, 2)?;
    if !matches!(scan_type, 0 | 3 | 6 | 7) {
        return Ok(PageArrangement::Unusable(
            "is a Zeiss LSM scan of lines or points, whose axes tensor cannot read".into(),
        ));
    }
    let fields = [("tile", 268), ("position", 264), ("t", 24), ("z", 16)];
    let axes = fields.map(|(name, offset)| length(offset).map(|len| SeriesAxis::new(name, len)));
    let (outer, pages) = (axes.into_iter().collect::<Result<Vec<_>>>()?, file.images());
    Ok(match places(&outer) {
        declared if declared != pages.len() => {
            PageArrangement::miscounted("LSM", declared, pages.len())
        }
        _ => PageArrangement::Series(vec![Series::stacked(pages, outer).naming_samples("c")]),
    })
}

/// Olympus FluoView: a table of ten axes, of which the first two are those of a page.
pub fn fluoview(file: &TiffFile) -> Result<PageArrangement> {
    const TABLE: usize = 284;
    const ROW: usize = 100;
    const NAME: usize = 16;
    let container = &file.first().container;
    let Some(header) = file.first().directory()?.pointer(FLUOVIEW_HEADER) else {
        return Ok(PageArrangement::Undeclared);
    };
    let mut outer = Vec::new();
    for row in (2..10)
        .rev()
        .map(|number| header.saturating_add(TABLE + number * ROW))
    {
        let name = text(&part(&container.bytes, row, NAME)?)?.to_lowercase();
        let name = match name.split('\0').next().unwrap_or_default() {
            "z" => "z",
            "t" | "time" => "t",
            "ch" | "wavelength" => "c",
            "xy" => "position",
            _ => "",
        };
        outer.push(SeriesAxis::new(
            name,
            container.number_at(row + NAME, 4)?.max(1),
        ));
    }
    Ok(PageArrangement::of_stack("FluoView", file.images(), outer))
}

/// MetaMorph STK: one directory, with a record of six numbers for each plane that follows.
pub fn metamorph(file: &TiffFile) -> Result<PageArrangement> {
    const RECORD: usize = 24;
    let (directory, pages) = (file.first().directory()?, file.images());
    let planes = directory.count(METAMORPH_PLANES);
    let Some(records) = directory.pointer(METAMORPH_PLANES).filter(|_| planes > 1) else {
        return Ok(PageArrangement::Undeclared);
    };
    let records = part(
        &directory.container.bytes,
        records,
        planes.saturating_mul(RECORD),
    )?;
    let records = records.read_vec(0..records.len())?;
    let field = |offset: usize| {
        records
            .chunks(RECORD)
            .map(move |it| &it[offset..offset + 4])
    };
    let (mut z_distances, times) = (field(0), field(12));
    let name = if z_distances.all(|distance| distance != [0; 4]) {
        "z"
    } else if times.clone().zip(times.skip(1)).all(|(a, b)| a != b) {
        "t"
    } else {
        PAGE
    };
    let outer = vec![SeriesAxis::new(name, planes)];
    Ok(match pages.len() {
        1 => PageArrangement::Series(vec![Series::stacked(pages, outer)]),
        _ => PageArrangement::of_stack("MetaMorph", pages, outer),
    })
}

/// ScanImage since 2016: MATLAB's assignments after the header give the channels and the frames.
pub fn scanimage(file: &TiffFile) -> Result<PageArrangement> {
    const MAGIC: usize = 0x0703_0301;
    let container = &file.first().container;
    if container.first < 32 || container.number_at(16, 4)? != MAGIC {
        return Ok(PageArrangement::Undeclared);
    }
    let settings = text(&part(&container.bytes, 32, container.number_at(24, 4)?)?)?;
    let setting = |key: &str| {
        let mut lines = settings.lines();
        lines.find_map(|line| line.strip_prefix(key)?.trim().strip_prefix('='))
    };
    let Some(saved) = setting("SI.hChannels.channelSave") else {
        return Ok(PageArrangement::Undeclared);
    };
    let numbers = saved.split(|it: char| !it.is_ascii_digit());
    let (channels, pages) = (
        numbers.filter(|it| !it.is_empty()).count().max(1),
        file.images(),
    );
    // The count is `Inf` for a recording that ran until it was stopped.
    let frames = setting("SI.hStackManager.framesPerSlice").and_then(|it| it.trim().parse().ok());
    let frames = frames
        .unwrap_or(usize::MAX)
        .min(pages.len() / channels)
        .max(1);
    let slices = pages.len().div_ceil(frames * channels);
    let outer = [("z", slices), ("t", frames), ("c", channels)];
    let outer = outer.map(|(name, len)| SeriesAxis::new(name, len));
    Ok(PageArrangement::of_stack("ScanImage", pages, outer.into()))
}

/// Names the conventions that give pages axes or a scale, and that are not followed.
pub fn unread(file: &TiffFile) -> Result<PageArrangement> {
    const MICRO_MANAGER_INDEX: usize = 54_773_648;
    const NDTIFF: usize = 483_729;
    let container = &file.first().container;
    let unusable = |what: &str| {
        Ok(PageArrangement::Unusable(format!(
            "{what}, which tensor cannot read"
        )))
    };
    for subfile in file.chain.iter().take(2) {
        let directory = subfile.directory()?;
        if directory.count(AGILENT_BINARY) == 0 && directory.count(MD_FILE_TAG) > 0 {
            return unusable("has the scale of a Molecular Dynamics gel");
        }
    }
    if file.chain.len() == 1 {
        return Ok(PageArrangement::Undeclared);
    }
    if file.first().directory()?.count(OLYMPUS_INI) > 0 {
        return unusable("has its axes in Olympus SIS metadata");
    }
    match container.number_at(8, 4)? {
        MICRO_MANAGER_INDEX | NDTIFF if container.first >= 16 => {
            unusable("has its axes only in Micro-Manager's index")
        }
        _ => Ok(PageArrangement::Undeclared),
    }
}
