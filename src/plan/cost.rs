//! Prices, in nanoseconds of one core. They were measured on one machine, and need only be right
//! within a factor of two or so: the plans that they tell apart usually differ by far more.

use super::stage::{Medium, Place};
use crate::layout::{Layout, Region};

/// Asking a node for a box: some arithmetic on layouts, and a buffer from the pool.
pub const REQUEST: f64 = 300.0;
/// Handing a block to a worker.
pub const JOB: f64 = 1500.0;
/// Setting up a stage, and room for its result.
pub const STAGE: f64 = 3000.0;
/// Working out, for one step, how far back a window is still needed.
pub const INFERENCE: f64 = 200.0;
/// A system call that reads from the page cache.
const READ_CALL: f64 = 600.0;
/// Mapping a huge page of the page cache, and giving it back.
const MAP_HUGE_PAGE: f64 = 7000.0;
const HUGE_PAGE: usize = 2 << 20;
/// A system call that writes. The file system has to look at its blocks and its times.
const WRITE_CALL: f64 = 3000.0;
/// The first touch of a run in main memory, with other misses under way beside it.
const CACHE_MISS: f64 = 8.0;
/// Starting a loop of a program.
pub const LOOP: f64 = 8.0;
/// Looking at the key of a row.
pub const KEY: f64 = 0.2;
/// Sorting a gather's positions, for each of them.
pub const SORT: f64 = 40.0;

/// Copying one byte within the caches.
pub const COPY: f64 = 0.03;
/// Moving one byte from main memory, or to there.
pub const MEMORY: f64 = 0.07;
/// Reading one byte from the page cache, by a call or through a new mapping.
pub const FILE_READ: f64 = 0.12;
/// For each byte into new pages of the page cache.
const FILE_WRITE: f64 = 0.3;
/// For each byte into new pages of our own.
const MEMORY_WRITE: f64 = 0.15;

/// For each byte to a disk and back.
const DISK: f64 = 3.0;
/// A request to another machine, of which a dozen or more are under way at once.
const ROUND_TRIP: f64 = 1e6;
/// For each byte from another machine.
const NETWORK: f64 = 8.0;
/// Bytes from another machine that cost as much as asking again.
const DISTANT_GAP: usize = 128 << 10;
/// What the system can be hoped to keep of a spill in memory.
const PAGE_CACHE: usize = 2 << 30;
const CACHE_LINE: usize = 64;
/// Reading through a gap of up to a page is cheaper than another call, and costs the disk nothing.
const PAGE: usize = 4 << 10;
/// What a core's second-level cache holds of one buffer, beside the others.
pub const CACHED_BYTES: usize = 512 << 10;
/// Writes shorter than this get small pages, which cost half as much again.
pub const LONG_WRITE: usize = 256 << 10;

/// The length of run, in bytes, below which reading gets slow.
pub fn efficient_run(medium: Medium) -> usize {
    match medium {
        // Enough to make full use of the cache lines and the prefetcher.
        Medium::Memory | Medium::Mapped => 256,
        Medium::File | Medium::Sliding => PAGE,
        Medium::Distant => 32 * DISTANT_GAP,
        Medium::Window => 0,
    }
}

/// Copying the elements that `from` names, which are in cache, into a dense box.
pub fn copy(from: &Layout, width: usize) -> f64 {
    let (elements, run) = (from.count() as f64, from.runs().0);
    // Short runs go through shuffles or tiles, which are some three times slower than a plain copy.
    let slowdown = if run * width < CACHE_LINE { 3.0 } else { 1.0 };
    elements * width as f64 * COPY * slowdown
}

/// The longest gap, in bytes, that is read through.
pub fn gap(medium: Medium) -> usize {
    match medium {
        Medium::File | Medium::Sliding => PAGE,
        Medium::Distant => DISTANT_GAP,
        Medium::Memory | Medium::Mapped | Medium::Window => CACHE_LINE,
    }
}

/// One request to another machine.
pub fn distant(bytes: f64) -> f64 {
    ROUND_TRIP + bytes * NETWORK
}

/// Fetching the elements that `from` names from a value of `size` bytes into a dense box.
pub fn fetch(from: &Layout, width: usize, medium: Medium, size: usize) -> f64 {
    let (run, runs) = from.clusters(gap(medium) / width);
    let (run_bytes, runs) = ((run * width) as f64, runs as f64);
    let is_plain = from.is_contiguous();
    let rearranging = if is_plain { 0.0 } else { copy(from, width) };
    let reading = match medium {
        Medium::File => runs * (READ_CALL + run_bytes * FILE_READ),
        Medium::Sliding => {
            let pages = (from.span().len() * width).div_ceil(HUGE_PAGE) as f64;
            (runs * READ_CALL).min(pages * MAP_HUGE_PAGE) + runs * run_bytes * FILE_READ
        }
        Medium::Distant => runs * distant(run_bytes),
        Medium::Mapped => runs * (CACHE_MISS + run_bytes * FILE_READ),
        Medium::Memory | Medium::Window if size <= CACHED_BYTES => runs * (1.0 + run_bytes * COPY),
        Medium::Memory | Medium::Window => runs * (CACHE_MISS + run_bytes * MEMORY),
    };
    REQUEST + reading + rearranging
}

/// Fetching `picks` cells of `cell` bytes each, from anywhere within `spread` bytes.
pub fn pick(picks: usize, cell: usize, spread: usize, medium: Medium) -> f64 {
    let (picks, cell) = (picks as f64, cell as f64);
    let reading = match medium {
        Medium::Memory | Medium::Mapped => picks * (CACHE_MISS + cell * MEMORY),
        Medium::Distant => (picks * distant(cell)).min(distant(spread as f64) + picks * SORT),
        Medium::File | Medium::Sliding | Medium::Window => {
            let one_by_one = picks * (REQUEST + READ_CALL + cell * FILE_READ);
            picks * SORT + one_by_one.min(READ_CALL + spread as f64 * FILE_READ)
        }
    };
    REQUEST + reading
}

/// What lookups cost besides, if they read `bytes` from a file where `needed` would do. A budget that
/// is too small for the file suggests that the page cache may be too, so some of it comes from disk.
pub fn rereading(bytes: f64, needed: f64) -> f64 {
    const HARMLESS_READINGS: f64 = 4.0;
    const SHARE_FROM_DISK: f64 = 0.15;
    (bytes - HARMLESS_READINGS * needed).max(0.0) * SHARE_FROM_DISK * DISK
}

/// Writing one block of this shape to its place among the elements of `whole`.
pub fn write(block: &[usize], whole: &[usize], width: usize, place: Place) -> f64 {
    let (run, runs) = Layout::contiguous(whole)
        .region(&Region::whole(block))
        .runs();
    let (run_bytes, runs) = (run * width, runs.len());
    let per_run = match place {
        Place::Memory => CACHE_MISS + run_bytes as f64 * MEMORY_WRITE,
        Place::Disk if runs > 1 && run_bytes < LONG_WRITE => {
            WRITE_CALL + run_bytes as f64 * 1.5 * FILE_WRITE
        }
        Place::Disk => WRITE_CALL + run_bytes as f64 * FILE_WRITE,
    };
    runs as f64 * per_run
}

/// Storing this many bytes as they come.
pub fn store(bytes: usize, place: Place) -> f64 {
    STAGE + write(&[bytes], &[bytes], 1, place)
}

/// What a spill costs besides, if it is so large that it must go to the disk itself and come back.
pub fn beyond_page_cache(bytes: usize) -> f64 {
    bytes.saturating_sub(PAGE_CACHE) as f64 * DISK
}

/// What a buffer costs beyond its computation, when it is too large to stay in cache.
pub fn out_of_cache(bytes: usize) -> f64 {
    bytes.saturating_sub(CACHED_BYTES) as f64 * MEMORY
}
