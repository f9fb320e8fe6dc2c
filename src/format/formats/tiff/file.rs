//! All the pages of one TIFF file, and what each is for.

use std::collections::HashSet;
use std::sync::Arc;

use super::directory::{Directory, TiffBytes};
use super::page::Page;
use super::tags::*;
use crate::error::{Result, fail};
use crate::storage::Storage;

const NEW_SUBFILE_TYPE: u16 = 254;
const SUBFILE_TYPE: u16 = 255;
const SUB_IFDS: u16 = 330;
/// The most directories in a file that is read, and so the most pages in one that is written.
pub const MOST_DIRECTORIES: usize = 1_000_000;
/// The tags of any length that are read whole for every page.
const LONG_TAGS: [u16; 7] = [
    BITS_PER_SAMPLE,
    SAMPLE_FORMAT,
    STRIP_OFFSETS,
    STRIP_BYTE_COUNTS,
    JPEG_TABLES,
    GDAL_METADATA,
    GDAL_NODATA,
];

/// What a page is to its file.
#[derive(Clone, Copy, PartialEq)]
pub enum PagePurpose {
    Image,
    /// A smaller copy of another page.
    Overview,
    /// Zero where the image before it has no value.
    Mask,
}

/// One directory of a file, with its page or the reason why that cannot be read.
pub struct Subfile {
    pub container: Arc<TiffBytes>,
    /// Where the directory lies.
    pub offset: usize,
    pub purpose: PagePurpose,
    pub page: Result<Page>,
    /// The transparency mask that follows an image.
    pub mask: Option<Arc<Self>>,
}

/// The directories of a file. There is at least one.
pub struct TiffFile {
    /// The main chain, in which OME counts.
    pub chain: Vec<Arc<Subfile>>,
    /// Images of full size that hang below a page as SubIFDs, as those of cameras do.
    pub nested: Vec<Arc<Subfile>>,
}

impl Subfile {
    /// Reads the tags again, for those that a [`Page`] does not keep.
    pub fn directory(&self) -> Result<Directory<'_>> {
        self.container.directory(self.offset)
    }

    /// The texts of the tag ImageDescription.
    pub fn descriptions(&self) -> Result<Vec<String>> {
        self.directory()?.texts(IMAGE_DESCRIPTION)
    }
}

fn purpose(directory: &Directory) -> Result<PagePurpose> {
    const REDUCED: usize = 1;
    const MASK: usize = 4;
    let flags = match directory.number(NEW_SUBFILE_TYPE)? {
        Some(flags) => flags,
        None if directory.number(SUBFILE_TYPE)? == Some(2) => REDUCED,
        None => 0,
    };
    Ok(match flags & (REDUCED | MASK) {
        0 => PagePurpose::Image,
        MASK => PagePurpose::Mask,
        _ => PagePurpose::Overview,
    })
}

impl TiffFile {
    /// Walks the chain of directories, and then the chains that hang below its pages.
    pub fn open(bytes: Storage) -> Result<Self> {
        let container = Arc::new(TiffBytes::open(bytes)?);
        let (mut seen, mut starts) = (HashSet::new(), vec![container.first]);
        let (mut chain, mut nested) = (Vec::<Subfile>::new(), Vec::new());
        let (mut walked, mut tag_bytes, mut last_image) = (0, 0usize, None::<usize>);
        while let Some(&start) = starts.get(walked) {
            let (is_main, mut offset) = (walked == 0, start);
            // The SubIFDs of a page may be both listed and chained.
            while offset != 0 && (is_main || !seen.contains(&offset)) {
                if !seen.insert(offset) || seen.len().max(starts.len()) > MOST_DIRECTORIES {
                    fail!(
                        Limit,
                        "its pages go round in a circle, or are over the limit of {MOST_DIRECTORIES}"
                    );
                }
                let directory = container.directory(offset)?;
                tag_bytes = tag_bytes.saturating_add(directory.bytes_with(&LONG_TAGS));
                container.check_tag_bytes(tag_bytes)?;
                if let Some(below) = directory.values(SUB_IFDS)? {
                    starts.extend(below.all()?);
                }
                let purpose = purpose(&directory)?;
                let subfile = || Subfile {
                    container: container.clone(),
                    offset,
                    purpose,
                    page: Page::of(&directory),
                    mask: None,
                };
                match (purpose, last_image) {
                    (PagePurpose::Image, _) if is_main => last_image = Some(chain.len()),
                    (PagePurpose::Mask, Some(image)) if is_main => {
                        chain[image].mask = Some(subfile().into())
                    }
                    _ => {}
                }
                match purpose {
                    _ if is_main => chain.push(subfile()),
                    PagePurpose::Image => nested.push(Arc::new(subfile())),
                    PagePurpose::Overview | PagePurpose::Mask => {}
                }
                offset = directory.next;
            }
            walked += 1;
        }
        if chain.is_empty() {
            fail!(Damaged, "it has no page");
        }
        let chain = chain.into_iter().map(Arc::new).collect();
        Ok(Self { chain, nested })
    }

    /// The first directory, which has the tags that speak for the whole file.
    pub fn first(&self) -> &Subfile {
        &self.chain[0]
    }

    /// The pages that are neither overviews nor masks, or all pages if there are no others.
    pub fn images(&self) -> Vec<Arc<Subfile>> {
        let images = self
            .chain
            .iter()
            .filter(|it| it.purpose == PagePurpose::Image);
        match Vec::from_iter(images.chain(&self.nested).cloned()) {
            none if none.is_empty() => self.chain.clone(),
            images => images,
        }
    }
}
