//! An inert reader of pickles. A call, an import or a persistent reference becomes a record of
//! itself, and nothing is ever run or looked up.
//!
//! Objects lie in one arena and name each other by number, so sharing and cycles cost nothing here.
//! Whoever walks them must bound the walk.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::{Result, fail};
use crate::format::files::fields::Fields;
use crate::layout::{Dims, MAX_RANK};
use crate::storage::Storage;

/// Each opcode adds at most one thing to the arena, the stack or the memo, so this bounds them all.
/// A tensor takes about forty.
const MOST_OPCODES: usize = 8_000_000;
/// The most bytes in all the strings that are kept.
const MOST_TEXT: usize = 256 << 20;
/// A longer string is no name, so it stays in the file.
const LONGEST_NAME: u64 = 4 << 10;

/// The number of an object in its pickle's arena.
pub type Id = u32;

/// One object of a pickle, as plain data.
#[derive(Debug)]
pub enum PickleObject {
    None,
    Bool(bool),
    Int(i64),
    /// A short string, and where it begins in the pickle's source.
    Text(Box<str>, usize),
    /// Bytes, or a string that is long or no UTF-8, by their place in the pickle's source.
    Span(Range<usize>),
    /// A value that is of no use in finding tensors: a float or a huge integer.
    Opaque,
    /// A tuple, a list or a set.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A module, and a name in it.
    Global([Id; 2]),
    Call(Box<PickleCall>),
    Persistent(Id),
}

/// A call that was never made, and what the pickle then did to its result.
#[derive(Debug)]
pub struct PickleCall {
    pub callee: Id,
    pub arguments: Id,
    /// Keys and values in turn that were set on the result, as on a dict.
    pub items: Vec<Id>,
    /// What was appended to the result, as to a list.
    pub appended: Vec<Id>,
    /// What the result was given as its state, which is mostly a dict of its attributes.
    pub state: Option<Id>,
}

/// All the objects of one pickle. `root` is the one that loading it would give.
pub struct Pickle {
    /// The bytes that the pickle was read from.
    pub source: Storage,
    objects: Vec<PickleObject>,
    pub root: Id,
}

impl std::ops::Index<Id> for Pickle {
    type Output = PickleObject;

    fn index(&self, id: Id) -> &PickleObject {
        &self.objects[id as usize]
    }
}

impl Pickle {
    /// Reads up to and including the next STOP. `source` is what `fields` reads.
    pub fn read(fields: &mut Fields, source: &Storage) -> Result<Self> {
        let mut machine = Machine {
            fields,
            objects: Vec::new(),
            stack: Vec::new(),
            marks: Vec::new(),
            memo: HashMap::new(),
            text_bytes: 0,
        };
        for _ in 0..MOST_OPCODES {
            match machine.fields.byte()? {
                b'.' => {
                    let (root, objects) = (machine.pop()?, machine.objects);
                    return Ok(Self {
                        source: source.clone(),
                        objects,
                        root,
                    });
                }
                opcode => machine.step(opcode)?,
            }
        }
        fail!(
            Limit,
            "{} has a pickle of over {MOST_OPCODES} steps, which is the limit",
            fields.name()
        )
    }

    /// The numbers of all objects, in the order in which they were made.
    pub fn ids(&self) -> Range<Id> {
        0..self.objects.len() as Id
    }

    /// The objects that an object is made of.
    pub fn parts(&self, id: Id) -> impl Iterator<Item = Id> {
        let none: &[Id] = &[];
        let lists = match &self[id] {
            PickleObject::Sequence(items) | PickleObject::Dict(items) => {
                [&items[..], none, none, none]
            }
            PickleObject::Call(call) => [
                std::slice::from_ref(&call.arguments),
                &call.items,
                &call.appended,
                call.state.as_slice(),
            ],
            _ => [none; 4],
        };
        lists.into_iter().flatten().copied()
    }

    /// The object as a call, if it is one.
    pub fn call(&self, id: Id) -> Option<&PickleCall> {
        match &self[id] {
            PickleObject::Call(call) => Some(call),
            _ => None,
        }
    }

    /// A truth value, which old pickles give as an integer.
    pub fn flag(&self, id: Id) -> Option<bool> {
        match self[id] {
            PickleObject::Bool(flag) => Some(flag),
            _ => Some(self.int(id)? != 0),
        }
    }

    /// An integer that is not negative.
    pub fn size(&self, id: Id) -> Option<usize> {
        self.int(id)?.try_into().ok()
    }

    /// A shape, or the strides of one.
    pub fn sizes(&self, id: Id) -> Option<Dims> {
        let items = self.sequence(id).filter(|it| it.len() <= MAX_RANK)?;
        items.iter().map(|&item| self.size(item)).collect()
    }

    /// The object as a string, if it is a short one.
    pub fn text(&self, id: Id) -> Option<&str> {
        match &self[id] {
            PickleObject::Text(text, _) => Some(text),
            _ => None,
        }
    }

    /// The object as an integer, if it is one of at most 64 bits.
    pub fn int(&self, id: Id) -> Option<i64> {
        match self[id] {
            PickleObject::Int(whole) => Some(whole),
            _ => None,
        }
    }

    /// The items of a tuple, a list or a set.
    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        match &self[id] {
            PickleObject::Sequence(items) => Some(items),
            _ => None,
        }
    }

    /// The module and the name of an import.
    pub fn global(&self, id: Id) -> Option<(&str, &str)> {
        match self[id] {
            PickleObject::Global([module, name]) => self.text(module).zip(self.text(name)),
            _ => None,
        }
    }
}

struct Machine<'a, 'f> {
    fields: &'a mut Fields<'f>,
    objects: Vec<PickleObject>,
    stack: Vec<Id>,
    /// The height of the stack at each MARK.
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
    text_bytes: usize,
}

impl Machine<'_, '_> {
    /// The comments give the opcodes' names in Python's `pickletools`.
    fn step(&mut self, opcode: u8) -> Result<()> {
        let object = match opcode {
            b'N' => PickleObject::None,
            0x88 | 0x89 => PickleObject::Bool(opcode == 0x88),
            // BININT, BININT1, BININT2, INT and LONG
            b'J' => PickleObject::Int(i32::from_le_bytes(self.fields.array()?).into()),
            b'K' => PickleObject::Int(self.fields.number::<1>()? as i64),
            b'M' => PickleObject::Int(self.fields.number::<2>()? as i64),
            b'I' | b'L' => {
                let whole = self.fields.line()?.trim_end_matches('L').parse();
                whole.map_or(PickleObject::Opaque, PickleObject::Int)
            }
            // LONG1, LONG4
            0x8a => self.counted::<1, _>(Self::long)?,
            0x8b => self.counted::<4, _>(Self::long)?,
            // BINFLOAT, FLOAT
            b'G' => self.opaque(8)?,
            b'F' => self.fields.line().map(|_| PickleObject::Opaque)?,
            // SHORT_BINUNICODE, BINUNICODE, BINUNICODE8, and Python 2's strings
            0x8c | b'U' => self.counted::<1, _>(Self::text)?,
            b'X' | b'T' => self.counted::<4, _>(Self::text)?,
            0x8d => self.counted::<8, _>(Self::text)?,
            // SHORT_BINBYTES, BINBYTES, BINBYTES8 and BYTEARRAY8
            b'C' => self.counted::<1, _>(Self::span)?,
            b'B' => self.counted::<4, _>(Self::span)?,
            0x8e | 0x96 => self.counted::<8, _>(Self::span)?,
            // EMPTY_TUPLE, EMPTY_LIST and EMPTY_SET; TUPLE, LIST and FROZENSET; TUPLE1 to TUPLE3
            b')' | b']' | 0x8f => PickleObject::Sequence(Vec::new()),
            b't' | b'l' | 0x91 => PickleObject::Sequence(self.pop_to_mark()?),
            0x85..=0x87 => PickleObject::Sequence(self.pop_many(usize::from(opcode - 0x84))?),
            // EMPTY_DICT, DICT
            b'}' => PickleObject::Dict(Vec::new()),
            b'd' => PickleObject::Dict(self.pop_to_mark()?),
            // GLOBAL, STACK_GLOBAL
            b'c' => PickleObject::Global([self.line()?, self.line()?]),
            0x93 => PickleObject::Global(self.pop_pair()?),
            // REDUCE, NEWOBJ, NEWOBJ_EX
            b'R' | 0x81 => call(self.pop_pair()?),
            0x92 => self.pop().and_then(|_| self.pop_pair()).map(call)?,
            // OBJ, which calls the first thing after the mark
            b'o' => match self.pop_to_mark()?.split_first() {
                Some((&class, given)) => {
                    call([class, self.add(PickleObject::Sequence(given.into()))])
                }
                None => PickleObject::Opaque,
            },
            // BINPERSID
            b'Q' => PickleObject::Persistent(self.pop()?),
            _ => return self.rearrange(opcode),
        };
        let id = self.add(object);
        self.stack.push(id);
        Ok(())
    }

    /// The opcodes that make no object.
    fn rearrange(&mut self, opcode: u8) -> Result<()> {
        match opcode {
            // PROTO, FRAME
            0x80 => self.fields.skip(1)?,
            0x95 => self.fields.skip(8)?,
            // MARK, POP, POP_MARK, DUP
            b'(' => self.marks.push(self.stack.len()),
            b'0' => drop(self.pop()?),
            b'1' => drop(self.pop_to_mark()?),
            b'2' => self.stack.push(self.top()?),
            // BUILD
            b'b' => {
                let (state, top) = (self.pop()?, self.top()?);
                if let PickleObject::Call(call) = &mut self.objects[top as usize] {
                    call.state = Some(state);
                }
            }
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' => self.counted::<1, _>(Self::remember)?,
            b'r' => self.counted::<4, _>(Self::remember)?,
            0x94 => self.remember(self.memo.len() as u64)?,
            // BINGET, LONG_BINGET
            b'h' => self.counted::<1, _>(Self::recall)?,
            b'j' => self.counted::<4, _>(Self::recall)?,
            // APPEND; APPENDS and ADDITEMS; SETITEM; SETITEMS
            b'a' => self.pop_many(1).and_then(|items| self.append(items))?,
            b'e' | 0x90 => self.pop_to_mark().and_then(|items| self.append(items))?,
            b's' => self.pop_many(2).and_then(|items| self.set(items))?,
            b'u' => self.pop_to_mark().and_then(|items| self.set(items))?,
            _ => {
                return Err(self
                    .fields
                    .damaged(&format!("{opcode:#04x} is no opcode of a binary pickle")));
            }
        }
        Ok(())
    }

    /// Reads a number of `N` bytes, and goes on with it.
    fn counted<const N: usize, T>(&mut self, then: fn(&mut Self, u64) -> Result<T>) -> Result<T> {
        let number = self.fields.number::<N>()?;
        then(self, number)
    }

    fn add(&mut self, object: PickleObject) -> Id {
        self.objects.push(object);
        self.objects.len() as Id - 1
    }

    fn opaque(&mut self, len: u64) -> Result<PickleObject> {
        self.fields.skip(len).map(|()| PickleObject::Opaque)
    }

    fn span(&mut self, len: u64) -> Result<PickleObject> {
        let start = self.fields.position();
        self.fields.skip(len)?;
        Ok(PickleObject::Span(start..self.fields.position()))
    }

    /// An integer in two's complement.
    fn long(&mut self, len: u64) -> Result<PickleObject> {
        if len > 8 {
            return self.opaque(len);
        }
        let bytes = self.fields.bytes(len)?;
        let sign = -i64::from(bytes.last().is_some_and(|&byte| byte >= 0x80));
        let digits = bytes.iter().rev();
        Ok(PickleObject::Int(
            digits.fold(sign, |whole, &byte| whole << 8 | i64::from(byte)),
        ))
    }

    fn text(&mut self, len: u64) -> Result<PickleObject> {
        if len > LONGEST_NAME {
            return self.span(len);
        }
        let start = self.fields.position();
        match String::from_utf8(self.fields.bytes(len)?) {
            Ok(text) => self.kept(text, start),
            Err(_) => Ok(PickleObject::Span(start..self.fields.position())),
        }
    }

    /// The module or the name of an import.
    fn line(&mut self) -> Result<Id> {
        let (start, text) = (self.fields.position(), self.fields.line()?);
        let object = match text.len() as u64 > LONGEST_NAME {
            true => PickleObject::Opaque,
            false => self.kept(text, start)?,
        };
        Ok(self.add(object))
    }

    fn kept(&mut self, text: String, start: usize) -> Result<PickleObject> {
        self.text_bytes += text.len();
        if self.text_bytes > MOST_TEXT {
            fail!(
                Limit,
                "{} has a pickle with over {MOST_TEXT} bytes of text, which is the limit",
                self.fields.name()
            );
        }
        Ok(PickleObject::Text(text.into(), start))
    }

    fn top(&self) -> Result<Id> {
        let top = self.stack.last().copied();
        top.ok_or_else(|| self.fields.damaged("its pickle takes from an empty stack"))
    }

    fn pop(&mut self) -> Result<Id> {
        self.top().inspect(|_| _ = self.stack.pop())
    }

    fn pop_pair(&mut self) -> Result<[Id; 2]> {
        let second = self.pop()?;
        Ok([self.pop()?, second])
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        self.pop_down_to(self.stack.len().checked_sub(count))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop();
        self.pop_down_to(mark.filter(|&height| height <= self.stack.len()))
    }

    fn pop_down_to(&mut self, height: Option<usize>) -> Result<Vec<Id>> {
        match height {
            Some(height) => Ok(self.stack.drain(height..).collect()),
            None => Err(self
                .fields
                .damaged("its pickle takes more than its stack holds")),
        }
    }

    fn remember(&mut self, key: u64) -> Result<()> {
        self.memo.insert(key, self.top()?);
        Ok(())
    }

    fn recall(&mut self, key: u64) -> Result<()> {
        let Some(&id) = self.memo.get(&key) else {
            return Err(self
                .fields
                .damaged("its pickle recalls what it never stored"));
        };
        self.stack.push(id);
        Ok(())
    }

    fn append(&mut self, more: Vec<Id>) -> Result<()> {
        let top = self.top()? as usize;
        match &mut self.objects[top] {
            PickleObject::Sequence(items) => items.extend(more),
            PickleObject::Call(call) => call.appended.extend(more),
            _ => return Err(self.fields.damaged("its pickle appends to what is no list")),
        }
        Ok(())
    }

    fn set(&mut self, more: Vec<Id>) -> Result<()> {
        let top = self.top()? as usize;
        match (&mut self.objects[top], more.len() % 2) {
            (PickleObject::Dict(items), 0) => items.extend(more),
            (PickleObject::Call(call), 0) => call.items.extend(more),
            _ => {
                return Err(self
                    .fields
                    .damaged("its pickle sets items that fit no dict"));
            }
        }
        Ok(())
    }
}

fn call([callee, arguments]: [Id; 2]) -> PickleObject {
    PickleObject::Call(Box::new(PickleCall {
        callee,
        arguments,
        items: Vec::new(),
        appended: Vec::new(),
        state: None,
    }))
}
