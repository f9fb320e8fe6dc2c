//! The records of a classic file, read so that many narrow variables do not each cost a pass.
//!
//! A variable with a few bytes in each record cannot be read without all the pages of the records.
//! So neighbours in a record form a *band*, as wide as memory allows. Once a pass has been paid for
//! one variable of a band and more is wanted, one further pass gathers the whole band.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::engine::{Budget, Engine, Lease, lock};
use crate::error::Result;
use crate::storage::{ReadAt, Storage};

/// A slab of a page or more is read alone without waste.
const NARROW: usize = 4 << 10;
/// Workers may be on either side of the border between two bands.
const MOST_GATHERED: usize = 2;

/// The part of a file that grows along the unlimited dimension.
pub struct Records {
    pub count: usize,
    /// The distance from one record to the next.
    pub stride: usize,
    file: Storage,
    bands: Vec<Band>,
    budget: Budget,
    /// The bands that are in memory, with the latest last.
    gathered: Mutex<Vec<Arc<Gathered>>>,
}

struct Band {
    /// Where the band lies in the first record, as offsets in the file.
    slab: Range<usize>,
    /// The slabs of single variables that have been read since the band was last in memory.
    slabs_read: AtomicUsize,
}

struct Gathered {
    band: usize,
    bytes: Storage,
    _lease: Lease,
}

/// One variable of a band.
struct BandVariable {
    records: Arc<Records>,
    band: usize,
    slab: Range<usize>,
    in_file: Storage,
}

/// The `run` bytes from `start` on in each of `count` records, which must all exist.
fn runs(bytes: &Storage, start: usize, run: usize, count: usize, stride: usize) -> Storage {
    bytes
        .part(start..start + (count - 1) * stride + run)
        .every(run, stride)
}

impl Records {
    /// Groups the narrow variables into bands. `slabs` are the offsets of all variables in the first record.
    pub fn new(
        engine: &Engine,
        file: Storage,
        count: usize,
        stride: usize,
        mut slabs: Vec<Range<usize>>,
    ) -> Arc<Self> {
        let budget = engine.budget.clone();
        let widest = (budget.held.size() / (2 * MOST_GATHERED) / count.max(1)).min(stride);
        let to_last = count.saturating_sub(1).saturating_mul(stride);
        slabs.retain(|slab| slab.len() < NARROW && slab.end.saturating_add(to_last) <= file.len());
        slabs.sort_unstable_by_key(|slab| slab.start);
        let (mut bands, mut rest) = (Vec::new(), &slabs[..]);
        while let Some(first) = rest.first() {
            let fits = |pair: &&[Range<usize>]| {
                pair[1].start.saturating_sub(pair[0].end) < NARROW
                    && pair[1].end - first.start <= widest
            };
            let (members, later) = rest.split_at(1 + rest.windows(2).take_while(fits).count());
            if let [_, .., last] = members {
                bands.push(Band {
                    slab: first.start..last.end,
                    slabs_read: AtomicUsize::new(0),
                });
            }
            rest = later;
        }
        Arc::new(Self {
            count,
            stride,
            file,
            bands,
            budget,
            gathered: Mutex::default(),
        })
    }

    /// The bytes of a variable that has `run` of them in each record, and is all within the file.
    pub fn variable(self: &Arc<Self>, begin: usize, run: usize) -> Storage {
        let (slab, in_file) = (
            begin..begin + run,
            runs(&self.file, begin, run, self.count, self.stride),
        );
        let band = self.bands.partition_point(|band| band.slab.end < slab.end);
        match self.bands.get(band) {
            Some(found) if found.slab.start <= begin && slab.end <= found.slab.end => {
                Storage::of(BandVariable {
                    records: self.clone(),
                    band,
                    slab,
                    in_file,
                })
            }
            _ => in_file,
        }
    }

    /// A band in memory, if it is there or is now worth gathering for so many more slabs.
    fn gathered(&self, band: usize, slabs: usize) -> Result<Option<Arc<Gathered>>> {
        let (mut gathered, Band { slab, slabs_read }) = (lock(&self.gathered), &self.bands[band]);
        if let Some(known) = gathered.iter().find(|it| it.band == band) {
            return Ok(Some(known.clone()));
        }
        if slabs_read.fetch_add(slabs, Relaxed) + slabs <= self.count {
            return Ok(None);
        }
        if gathered.len() == MOST_GATHERED {
            gathered.remove(0);
        }
        let Some(lease) = self.budget.held.lease(slab.len() * self.count) else {
            return Ok(None);
        };
        slabs_read.store(0, Relaxed);
        let bytes = runs(&self.file, slab.start, slab.len(), self.count, self.stride);
        gathered.push(Arc::new(Gathered {
            band,
            bytes: Storage::small(bytes.read_vec(0..bytes.len())?),
            _lease: lease,
        }));
        Ok(gathered.last().cloned())
    }
}

impl ReadAt for BandVariable {
    fn len(&self) -> usize {
        self.in_file.len()
    }

    fn is_distant(&self) -> bool {
        self.in_file.is_distant()
    }

    fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        let (records, run) = (&self.records, self.slab.len());
        let Some(gathered) = records.gathered(self.band, buffer.len() / run)? else {
            return self.in_file.read_at(buffer, offset);
        };
        let band = &records.bands[self.band].slab;
        runs(
            &gathered.bytes,
            self.slab.start - band.start,
            run,
            records.count,
            band.len(),
        )
        .read_at(buffer, offset)
    }
}
