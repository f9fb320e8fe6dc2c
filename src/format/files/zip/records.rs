//! The records of a zip archive, as they are written.
//!
//! The `zip` crate's writer holds some 500 bytes for each file, and goes back to each header to
//! patch it. Here a header is a pure function of a few numbers, so any thread can make one. The
//! bytes are the same as the crate's, which the tests hold them to.

/// A 32-bit field with this value stands for one in the ZIP64 extension.
const IN_ZIP64: usize = u32::MAX as usize;
/// From this size on a file has 64-bit fields. It is well below 4 GiB, since deflate can make data
/// grow.
pub const LARGE_BYTES: usize = 3 << 30;
/// Stored data begins at a multiple of this, so that it can be used where it lies.
const ALIGNMENT: usize = 64;

/// What the header before each file's data begins with.
pub const LOCAL_SIGNATURE: &[u8] = b"PK\x03\x04";
/// A local header, without its name and its extra fields.
pub const LOCAL_BYTES: usize = 30;
const ZIP64_FIELD: usize = 0x0001;
const ALIGNMENT_FIELD: usize = 0xa11e;
/// Its tag, its length and the alignment.
const SHORTEST_ALIGNMENT_FIELD: usize = 6;
const HAS_DESCRIPTOR: usize = 1 << 3;
const NAME_IS_UTF8: usize = 1 << 11;
/// Midnight on 1 January 1980, the earliest time that there is.
const MODIFIED: usize = 0x0021_0000;
const MADE_ON_UNIX: usize = 3 << 8;
const REGULAR_FILE: usize = 0o100_644 << 16;

/// What all the files of an archive share.
#[derive(Debug, Clone, Copy)]
pub struct ArchiveStyle {
    pub is_deflated: bool,
    /// Whether the sums follow the data, as they must in an output that cannot go back.
    pub has_descriptors: bool,
}

/// What is known of a file only once it has been written.
#[derive(Debug, Clone, Copy, Default)]
pub struct WrittenSums {
    pub crc: u32,
    pub size: usize,
    pub stored_size: usize,
}

/// One file of an archive.
pub struct ZipFile<'a> {
    pub style: ArchiveStyle,
    /// At most 65535 bytes.
    pub name: &'a str,
    pub is_large: bool,
    /// Of its local header. That of a deflated file does not depend on it.
    pub start: usize,
}

/// Little-endian fields, end to end.
#[derive(Default)]
struct RecordBytes(Vec<u8>);

impl RecordBytes {
    fn after(signature: &[u8]) -> Self {
        Self(Vec::with_capacity(160)).bytes(signature)
    }

    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Each number in `width` bytes.
    fn numbers(self, width: usize, numbers: &[usize]) -> Self {
        let put = |fields: Self, &number| fields.bytes(&(number as u64).to_le_bytes()[..width]);
        numbers.iter().fold(self, put)
    }
}

fn zip64_field(numbers: &[usize]) -> RecordBytes {
    match numbers {
        [] => RecordBytes::default(),
        _ => RecordBytes::default()
            .numbers(2, &[ZIP64_FIELD, 8 * numbers.len()])
            .numbers(8, numbers),
    }
}

impl ZipFile<'_> {
    /// The version of the format that a reader needs.
    pub fn version(&self) -> usize {
        match (self.is_large, self.style.is_deflated) {
            (true, _) => 45,
            (false, true) => 20,
            (false, false) => 10,
        }
    }

    /// The fields that the local and the central header have in common.
    fn describe(
        &self,
        fields: RecordBytes,
        crc: u32,
        sizes: [usize; 2],
        extra: &RecordBytes,
    ) -> RecordBytes {
        let flags = usize::from(self.style.has_descriptors) * HAS_DESCRIPTOR
            + usize::from(!self.name.is_ascii()) * NAME_IS_UTF8;
        let method = if self.style.is_deflated { 8 } else { 0 };
        fields
            .numbers(2, &[self.version(), flags, method])
            .numbers(4, &[MODIFIED, crc as usize, sizes[0], sizes[1]])
            .numbers(2, &[self.name.len(), extra.0.len()])
    }

    fn short_sizes(&self, sums: WrittenSums) -> [usize; 2] {
        match self.is_large {
            true => [IN_ZIP64; 2],
            false => [sums.stored_size, sums.size],
        }
    }

    fn long_sizes(&self, sums: WrittenSums) -> Vec<usize> {
        match self.is_large {
            true => vec![sums.size, sums.stored_size],
            false => Vec::new(),
        }
    }

    /// What stands before the data. Its length does not depend on the sums.
    pub fn local_header(&self, sums: WrittenSums) -> Vec<u8> {
        let (sums, sizes) = match self.style.has_descriptors {
            true => (WrittenSums::default(), [0; 2]),
            false => (sums, self.short_sizes(sums)),
        };
        let mut extra = zip64_field(&self.long_sizes(sums));
        let end = self.start + LOCAL_BYTES + self.name.len() + extra.0.len();
        if !self.style.is_deflated && !end.is_multiple_of(ALIGNMENT) {
            let len = (end + SHORTEST_ALIGNMENT_FIELD).next_multiple_of(ALIGNMENT) - end;
            extra = extra
                .numbers(2, &[ALIGNMENT_FIELD, len - 4, ALIGNMENT])
                .bytes(&[0; ALIGNMENT][..len - SHORTEST_ALIGNMENT_FIELD]);
        }
        let header = self.describe(RecordBytes::after(LOCAL_SIGNATURE), sums.crc, sizes, &extra);
        header.bytes(self.name.as_bytes()).bytes(&extra.0).0
    }

    /// What follows the data, if anything does.
    pub fn descriptor(&self, sums: WrittenSums) -> Vec<u8> {
        if !self.style.has_descriptors {
            return Vec::new();
        }
        let width = if self.is_large { 8 } else { 4 };
        let fields = RecordBytes::after(b"PK\x07\x08").numbers(4, &[sums.crc as usize]);
        fields.numbers(width, &[sums.stored_size, sums.size]).0
    }

    /// Where the next file starts.
    pub fn end(&self, sums: WrittenSums) -> usize {
        let framing = self.local_header(sums).len() + self.descriptor(sums).len();
        self.start + framing + sums.stored_size
    }

    /// The file's entry in the directory.
    pub fn central_header(&self, sums: WrittenSums) -> Vec<u8> {
        let mut long = self.long_sizes(sums);
        long.extend((self.start >= IN_ZIP64).then_some(self.start));
        let extra = zip64_field(&long);
        let made_by =
            RecordBytes::after(b"PK\x01\x02").numbers(2, &[MADE_ON_UNIX + self.version()]);
        // No comment, the first disk, and not text.
        let header = self
            .describe(made_by, sums.crc, self.short_sizes(sums), &extra)
            .numbers(2, &[0, 0, 0])
            .numbers(4, &[REGULAR_FILE, self.start.min(IN_ZIP64)]);
        header.bytes(self.name.as_bytes()).bytes(&extra.0).0
    }
}

/// What follows a directory of so many files. `version` is the highest of theirs.
pub fn trailer(files: usize, directory: std::ops::Range<usize>, version: usize) -> Vec<u8> {
    let (start, mut len) = (directory.start, directory.len());
    let (mut fields, short_files) = (RecordBytes::default(), files.min(u16::MAX.into()));
    if short_files < files || start.max(len) > IN_ZIP64 {
        let record = fields
            .bytes(b"PK\x06\x06")
            .numbers(8, &[44])
            .numbers(2, &[version, version])
            .numbers(4, &[0, 0])
            .numbers(8, &[files, files, len, start]);
        fields = record
            .bytes(b"PK\x06\x07")
            .numbers(4, &[0])
            .numbers(8, &[directory.end])
            .numbers(4, &[1]);
        len = IN_ZIP64;
    }
    let end = fields
        .bytes(b"PK\x05\x06")
        .numbers(2, &[0, 0, short_files, short_files])
        .numbers(4, &[len, start.min(IN_ZIP64)]);
    end.numbers(2, &[0]).0
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor, Seek, SeekFrom, Write};

    use flate2::{Compression, write::DeflateEncoder};
    use zip::{CompressionMethod, DateTime, ZipWriter, write::SimpleFileOptions};

    use super::*;

    const DATA: &[u8] = b"some data, some data";

    /// An output that seems to have `.0` bytes before its own.
    struct Shifted(u64, Cursor<Vec<u8>>);

    impl Write for Shifted {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl Seek for Shifted {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            let to = match to {
                SeekFrom::Start(at) => SeekFrom::Start(at - self.0),
                relative => relative,
            };
            Ok(self.1.seek(to)? + self.0)
        }
    }

    fn ours(style: ArchiveStyle, is_large: bool, mut start: usize, names: &[String]) -> Vec<u8> {
        let mut deflater = DeflateEncoder::new(Vec::new(), Compression::default());
        deflater.write_all(DATA).unwrap();
        let deflated = deflater.finish().unwrap();
        let data = if style.is_deflated { &deflated } else { DATA };
        let sums = WrittenSums {
            crc: crc32fast::hash(DATA),
            size: DATA.len(),
            stored_size: data.len(),
        };
        let (mut files, mut directory, mut version) = (Vec::new(), Vec::new(), 0);
        for name in names {
            let file = ZipFile {
                style,
                name,
                is_large,
                start,
            };
            files.extend([&file.local_header(sums), data, &file.descriptor(sums)].concat());
            directory.extend(file.central_header(sums));
            (start, version) = (file.end(sums), file.version());
        }
        let end = trailer(names.len(), start..start + directory.len(), version);
        [files, directory, end].concat()
    }

    fn theirs(style: ArchiveStyle, is_large: bool, start: usize, names: &[String]) -> Vec<u8> {
        fn fill(mut zip: ZipWriter<impl Write + Seek>, how: SimpleFileOptions, names: &[String]) {
            for name in names {
                zip.start_file(name, how).unwrap();
                zip.write_all(DATA).unwrap();
            }
            zip.finish().unwrap();
        }
        let options = SimpleFileOptions::default()
            .last_modified_time(DateTime::default())
            .unix_permissions(0o644)
            .large_file(is_large);
        let options = match style.is_deflated {
            true => options.compression_method(CompressionMethod::Deflated),
            false => options
                .compression_method(CompressionMethod::Stored)
                .with_alignment(64),
        };
        let mut output = Shifted(start as u64, Cursor::default());
        match style.has_descriptors {
            true => fill(ZipWriter::new_stream(&mut output), options, names),
            false => fill(ZipWriter::new(&mut output), options, names),
        }
        output.1.into_inner()
    }

    #[test]
    fn every_kind_of_record_equals_that_of_the_zip_crate() {
        let names: Vec<_> = (1..70).map(|len| "n".repeat(len)).collect();
        let names = [names, vec!["é".into()]].concat();
        for bits in 0..12 {
            let style = ArchiveStyle {
                is_deflated: bits & 1 > 0,
                has_descriptors: bits / 4 == 1,
            };
            let (is_large, start) = (bits & 2 > 0, (bits / 8) * (IN_ZIP64 - 1000));
            let [ours, theirs] = [ours, theirs].map(|make| make(style, is_large, start, &names));
            assert!(ours == theirs, "{style:?}, large: {is_large}, from {start}");
        }
    }

    #[test]
    fn a_count_beyond_16_bits_needs_zip64() {
        let style = ArchiveStyle {
            is_deflated: false,
            has_descriptors: false,
        };
        for count in [65_535, 65_536] {
            let names: Vec<_> = (0..count).map(|number| number.to_string()).collect();
            assert!(ours(style, false, 0, &names) == theirs(style, false, 0, &names));
        }
    }
}
