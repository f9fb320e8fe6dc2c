//! TIFF and BigTIFF: a chain of directories, each of which describes a page.
//!
//! TIFF itself knows only pages. Each family of writers has its own way to say which pages make an
//! array, and along which axes; such an array is a *series*. One series is a tensor, and several
//! are a collection. Plain strips are read where they lie, and anything else a segment at a time.

mod directory;
mod file;
mod gdal;
mod geotiff;
mod imagej;
mod microscopes;
mod ome;
mod page;
mod segments;
mod series;
mod shaped;
mod tags;
mod write;

use self::file::TiffFile;
use self::gdal::{BAND_NAME, GDAL_ATTRIBUTES};
use self::series::{PALETTE, PageArrangement, Series};
pub use self::write::write;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::input::incoming::{Incoming, Likeness, Neighbours};
use crate::format::{Collection, Contents, Member, member_label};
use crate::labels::Decoding;

/// The attributes that a TIFF has a place for.
pub const ATTRIBUTES: [&str; 5] = {
    let [nodata, scale, offset] = GDAL_ATTRIBUTES;
    [nodata, scale, offset, BAND_NAME, PALETTE]
};

/// Tells a TIFF by its byte order mark and version.
pub fn signature(head: &[u8]) -> Likeness {
    Likeness::certain_if(matches!(
        head,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]
    ))
}

/// Reads the one series of a file, or lists several as the members `0`, `1` and so on.
pub fn read(engine: &Engine, incoming: Incoming) -> Result<Contents> {
    let (name, stored) = (incoming.name, incoming.options.decoding == Decoding::Stored);
    let neighbours = incoming.neighbours();
    let file = TiffFile::open(incoming.bytes.into_storage(engine, name)?).about(name)?;
    let all = match arrangement(engine, &file, &neighbours).about(name)? {
        PageArrangement::Series(all) => all,
        PageArrangement::Unusable(why) if !stored => fail!(
            Unsupported,
            "{name} {why}; --stored gives its pages as they are stored"
        ),
        PageArrangement::Undeclared | PageArrangement::Unusable(_) => {
            Series::of_alike(file.images())
        }
    };
    if let [only] = &all[..] {
        return only.load(engine, name, stored).map(Contents::Single);
    }
    let (numbers, whole) = (0..all.len(), name.to_owned());
    let members = Member::listed(
        numbers.map(|number| number.to_string()),
        move |engine, number, member| {
            all[number].load(engine, &member_label(&whole, member), stored)
        },
    );
    Collection::new(name, members).map(Contents::Many)
}

/// Follows the first convention that the file uses, in the order in which tifffile tries them.
fn arrangement(
    engine: &Engine,
    file: &TiffFile,
    neighbours: &Neighbours,
) -> Result<PageArrangement> {
    let conventions: [&dyn Fn() -> Result<PageArrangement>; 8] = [
        &|| shaped::arrangement(file),
        &|| microscopes::zeiss_lsm(file),
        &|| ome::arrangement(engine, file, neighbours),
        &|| imagej::arrangement(file),
        &|| microscopes::fluoview(file),
        &|| microscopes::metamorph(file),
        &|| microscopes::scanimage(file),
        &|| microscopes::unread(file),
    ];
    for convention in conventions {
        match convention()? {
            PageArrangement::Undeclared => {}
            declared => return Ok(declared),
        }
    }
    Ok(PageArrangement::Undeclared)
}
