//! Runs of bytes that lie apart, read as if they lay end to end.

use super::fetch::PAGE;
use super::read_at::ReadAt;
use super::stored::Storage;
use crate::error::Result;

const STAGED_BYTES: usize = 64 << 10;

/// Each part, and where it ends in the whole.
struct Parts(Vec<(usize, Storage)>);

/// Runs of one length at even distances.
struct EvenRuns {
    storage: Storage,
    run: usize,
    stride: usize,
}

impl Storage {
    /// The bytes of all the parts, one after the other. Nothing is copied.
    pub fn joined(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        let with_end = |end: &mut usize, part: Self| {
            *end += part.len();
            Some((*end, part))
        };
        Self::of(Parts(parts.into_iter().scan(0, with_end).collect()))
    }

    /// The first `run` of every `stride` bytes. These bytes end with the last run.
    pub fn every(self, run: usize, stride: usize) -> Self {
        match run == stride || self.len() <= run {
            true => self,
            false => Self::of(EvenRuns {
                storage: self,
                run,
                stride,
            }),
        }
    }
}

impl ReadAt for Parts {
    fn is_distant(&self) -> bool {
        self.0.iter().any(|part| part.1.is_distant())
    }

    fn len(&self) -> usize {
        self.0.last().map_or(0, |last| last.0)
    }

    fn read_at(&self, mut buffer: &mut [u8], mut offset: usize) -> Result<()> {
        let mut parts = self.0[self.0.partition_point(|part| part.0 <= offset)..].iter();
        while let Some((end, part)) = parts.next().filter(|_| !buffer.is_empty()) {
            let len = buffer.len().min(end - offset);
            let place = buffer.split_off_mut(..len).unwrap_or_default();
            part.read_at(place, part.len() - (end - offset))?;
            offset += len;
        }
        Ok(())
    }
}

impl ReadAt for EvenRuns {
    fn is_distant(&self) -> bool {
        self.storage.is_distant()
    }

    fn len(&self) -> usize {
        self.storage.len().div_ceil(self.stride) * self.run
    }

    fn read_at(&self, mut buffer: &mut [u8], offset: usize) -> Result<()> {
        let Self { run, stride, .. } = *self;
        let (mut number, mut skipped) = (offset / run, offset % run);
        while !buffer.is_empty() {
            let start = number * stride;
            let together = (skipped + buffer.len())
                .div_ceil(run)
                .min(STAGED_BYTES / stride);
            if stride - run > PAGE || together < 2 {
                let place = buffer.split_off_mut(..buffer.len().min(run - skipped));
                self.storage
                    .read_at(place.unwrap_or_default(), start + skipped)?;
                (number, skipped) = (number + 1, 0);
                continue;
            }
            let staged = self
                .storage
                .read_vec(start..start + (together - 1) * stride + run)?;
            for record in staged.chunks(stride) {
                let wanted = &record[std::mem::take(&mut skipped)..run];
                let len = wanted.len().min(buffer.len());
                let place = buffer.split_off_mut(..len).unwrap_or_default();
                place.copy_from_slice(&wanted[..len]);
            }
            number += together;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_of_runs_or_parts_is_that_of_a_copy() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (run, stride) in [(3, 8), (100, 101), (10, 9000), (40_000, 40_004)] {
            let bytes = Vec::from_iter((0..6 * stride + run).map(|_| rng.u8(..)));
            let copy = Vec::from_iter(bytes.chunks(stride).flat_map(|it| &it[..run]).copied());
            let whole = Storage::small(bytes);
            let parts = (0..7).map(|at| whole.part(at * stride..at * stride + run));
            for storage in [Storage::joined(parts.collect()), whole.every(run, stride)] {
                assert_eq!(storage.len(), copy.len());
                for _ in 0..50 {
                    let start = rng.usize(..copy.len());
                    let range = start..rng.usize(start..=copy.len());
                    assert_eq!(storage.read_vec(range.clone()).unwrap(), copy[range]);
                }
            }
        }
    }
}
