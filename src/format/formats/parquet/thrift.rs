//! Thrift's compact protocol, in which Parquet writes its footer and the headers of its pages.
//!
//! Nothing is built here: a caller visits the fields of a struct, takes those that it knows, and skips
//! the others. Every function gives `None` if the bytes end too soon or break the protocol.

/// Structs and lists within each other.
const MOST_DEPTH: usize = 32;

/// The type of a field or of the items of a list, by the protocol's number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WireType(u8);

impl WireType {
    /// A field that is a `bool` has its value in its type.
    pub const TRUE: Self = Self(1);
}

/// The bytes that are still to be read.
pub struct ThriftCursor<'a>(pub &'a [u8]);

impl<'a> ThriftCursor<'a> {
    /// The next byte.
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// The next `len` bytes.
    pub fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    /// The bytes that follow their length in four bytes, as pages have them.
    pub fn prefixed(&mut self) -> Option<&'a [u8]> {
        let len = u32::from_le_bytes(*self.bytes(4)?.first_chunk()?);
        self.bytes(len as usize)
    }

    /// An unsigned number, in seven bits to a byte.
    pub fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    /// A signed number of 16 bits or more.
    pub fn integer(&mut self) -> Option<i64> {
        let zigzag = self.varint()?;
        Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// A signed number that must not be negative.
    pub fn size(&mut self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }

    /// A string after its length. Bytes that are no UTF-8 are replaced.
    pub fn text(&mut self) -> Option<String> {
        let len = self.varint()? as usize;
        Some(String::from_utf8_lossy(self.bytes(len)?).into())
    }

    /// Gives `visit` the number and type of each field of a struct. `visit` must consume the value.
    pub fn fields(
        &mut self,
        mut visit: impl FnMut(&mut Self, i64, WireType) -> Option<()>,
    ) -> Option<()> {
        let mut number = 0i64;
        loop {
            let header = self.byte()?;
            number = match header >> 4 {
                _ if header == 0 => return Some(()),
                0 => self.integer()?,
                step => number.checked_add(step.into())?,
            };
            visit(self, number, WireType(header & 15))?;
        }
    }

    fn list_header(&mut self) -> Option<(usize, WireType)> {
        let header = self.byte()?;
        let len = match header >> 4 {
            15 => self.varint()? as usize,
            short => short.into(),
        };
        (len <= self.0.len()).then_some((len, WireType(header & 15)))
    }

    /// The items of a list, each as `item` reads it.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.list_header()?.0).map(|_| item(self)).collect()
    }

    /// Passes over the value of a field.
    pub fn skip(&mut self, kind: WireType) -> Option<()> {
        self.skip_within(kind, MOST_DEPTH)
    }

    fn skip_within(&mut self, WireType(kind): WireType, depth: usize) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        // Outside a struct, a `bool` takes a byte.
        let item = |own: &mut Self, kind: WireType| match kind.0 {
            1 | 2 => own.byte().map(drop),
            _ => own.skip_within(kind, depth),
        };
        match kind {
            1 | 2 => Some(()),
            3 => self.byte().map(drop),
            4..=6 => self.varint().map(drop),
            7 => self.bytes(8).map(drop),
            8 => self
                .varint()
                .and_then(|len| self.bytes(len as usize))
                .map(drop),
            9 | 10 => {
                let (len, kind) = self.list_header()?;
                (0..len).try_for_each(|_| item(self, kind))
            }
            11 => {
                let len = self.varint()?;
                let kinds = if len > 0 { self.byte()? } else { 0 };
                (0..len).try_for_each(|_| {
                    item(self, WireType(kinds >> 4))?;
                    item(self, WireType(kinds & 15))
                })
            }
            12 => self.fields(|own, _, kind| own.skip_within(kind, depth)),
            _ => None,
        }
    }
}
