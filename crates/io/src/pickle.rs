//! Reads a pickle as data. A call is written down as a value, and never made.
//!
//! Containers live in one list and refer to each other by position, so cycles and depth cost nothing here.

use std::collections::HashMap;

use tenon_core::{Error, Result, bail, ensure, error};

use crate::limits;
use crate::source::Source;

/// Strings up to this long are always kept.
pub const SHORT_STRING: usize = 256;
/// Longer ones are seldom names, and mostly the data of NumPy arrays. They are kept until they fill this many bytes.
const ROOM_FOR_LONG_STRINGS: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    Float(f64),
    None,
    Object(usize),
    /// Bulk data, or anything else that can be neither a name nor part of a tensor.
    Other,
}

pub enum Object {
    Text(String),
    Bytes(Vec<u8>),
    /// A class or a function, as `module.name`.
    Global(String),
    /// A reference to something outside the pickle.
    Persistent(Value),
    Container(Box<Container>),
}

/// A tuple, list, set or dictionary, or what a call would have made.
#[derive(Default)]
pub struct Container {
    pub call: Option<Call>,
    pub items: Vec<Value>,
    pub entries: Vec<(Value, Value)>,
    pub state: Option<Value>,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub callable: Value,
    pub arguments: Value,
    pub keywords: Value,
    /// Whether the arguments go to a class's `__new__`, as the fields of a named tuple do.
    pub is_new: bool,
}

pub struct Pickle {
    pub root: Value,
    pub objects: Vec<Object>,
}

impl Pickle {
    /// Reads up to the end of one pickle.
    pub fn read(source: &mut Source<'_>) -> Result<Pickle> {
        let mut machine = Machine::default();
        let mut steps = 0u64;
        loop {
            steps += 1;
            limits::PICKLE_STEPS.check(steps)?;
            match source.array()? {
                [b'.'] => return Ok(Pickle { root: machine.pop()?, objects: machine.objects }),
                [opcode] => machine.step(opcode, source)?,
            }
        }
    }

    pub fn object(&self, value: Value) -> Option<&Object> {
        if let Value::Object(index) = value { self.objects.get(index) } else { None }
    }

    pub fn text(&self, value: Value) -> Option<&str> {
        if let Object::Text(text) = self.object(value)? { Some(text) } else { None }
    }

    pub fn global(&self, value: Value) -> Option<&str> {
        if let Object::Global(name) = self.object(value)? { Some(name) } else { None }
    }

    pub fn container(&self, value: Value) -> Option<&Container> {
        if let Object::Container(container) = self.object(value)? { Some(container) } else { None }
    }

    pub fn items(&self, value: Value) -> &[Value] {
        self.container(value).map_or(&[], |container| &container.items)
    }

    pub fn entries(&self, value: Value) -> &[(Value, Value)] {
        self.container(value).map_or(&[], |container| &container.entries)
    }

    /// Everything that `value` refers to.
    pub fn children(&self, value: Value) -> impl Iterator<Item = Value> {
        self.container(value).into_iter().flat_map(|container| {
            let call = container.call.iter().flat_map(|call| [call.callable, call.arguments, call.keywords]);
            let entries = container.entries.iter().flat_map(|&(key, item)| [key, item]);
            call.chain(container.items.iter().copied()).chain(entries).chain(container.state)
        })
    }

    /// The name of what `value` calls, and the arguments.
    pub fn call(&self, value: Value) -> Option<(&str, &[Value])> {
        let Call { callable, arguments, .. } = self.container(value)?.call?;
        Some((self.global(callable)?, self.items(arguments)))
    }

    /// What the dictionary `value` has under `key`.
    pub fn entry(&self, value: Value, key: &str) -> Option<Value> {
        self.entries(value).iter().find(|entry| self.text(entry.0) == Some(key)).map(|entry| entry.1)
    }
}

#[derive(Default)]
struct Machine {
    objects: Vec<Object>,
    stack: Vec<Value>,
    marks: Vec<usize>,
    memo: HashMap<u64, Value>,
    kept_bytes: u64,
}

fn damaged() -> Error {
    error!(Format, "the pickle is damaged")
}

/// A little-endian number of `N` bytes.
fn number<const N: usize>(source: &mut Source<'_>) -> Result<u64> {
    Ok(source.array::<N>()?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// Python 2 had one type for both.
fn text_or_bytes(bytes: Vec<u8>) -> Object {
    String::from_utf8(bytes).map_or_else(|error| Object::Bytes(error.into_bytes()), Object::Text)
}

fn line(source: &mut Source<'_>) -> Result<String> {
    let mut bytes = Vec::new();
    loop {
        ensure!(bytes.len() < 4096, Format, "the pickle is damaged: a name does not end");
        match source.array()? {
            [b'\n'] => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
            [byte] => bytes.push(byte),
        }
    }
}

impl Machine {
    fn pop(&mut self) -> Result<Value> {
        self.stack.pop().ok_or_else(damaged)
    }

    fn top(&self) -> Result<Value> {
        self.stack.last().copied().ok_or_else(damaged)
    }

    fn pop_from(&mut self, start: Option<usize>) -> Result<Vec<Value>> {
        let start = start.filter(|&start| start <= self.stack.len()).ok_or_else(damaged)?;
        Ok(self.stack.split_off(start))
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<Value>> {
        self.pop_from(self.stack.len().checked_sub(count))
    }

    fn pop_marked(&mut self) -> Result<Vec<Value>> {
        let mark = self.marks.pop();
        self.pop_from(mark)
    }

    fn add(&mut self, object: Object) -> Value {
        self.objects.push(object);
        Value::Object(self.objects.len() - 1)
    }

    fn sequence(&mut self, items: Vec<Value>) -> Value {
        self.add(Object::Container(Box::new(Container { items, ..Container::default() })))
    }

    fn result_of(&mut self, call: Call) -> Value {
        self.add(Object::Container(Box::new(Container { call: Some(call), ..Container::default() })))
    }

    fn count_kept(&mut self, bytes: u64) -> Result<()> {
        self.kept_bytes += bytes;
        limits::HEADER.check(self.kept_bytes)
    }

    fn global(&mut self, name: String) -> Result<Value> {
        self.count_kept(name.len() as u64)?;
        Ok(self.add(Object::Global(name)))
    }

    fn string(&mut self, length: u64, source: &mut Source<'_>, make: fn(Vec<u8>) -> Object) -> Result<Value> {
        if length > SHORT_STRING as u64 && self.kept_bytes.saturating_add(length) > ROOM_FOR_LONG_STRINGS {
            return source.skip(length).map(|()| Value::Other);
        }
        self.count_kept(length)?;
        Ok(self.add(make(source.bytes(length)?)))
    }

    fn top_container(&mut self) -> Result<&mut Container> {
        let Value::Object(index) = self.top()? else { return Err(damaged()) };
        if let Object::Container(container) = &mut self.objects[index] { Ok(container) } else { Err(damaged()) }
    }

    fn step(&mut self, opcode: u8, source: &mut Source<'_>) -> Result<()> {
        match self.value(opcode, source)? {
            Some(value) => self.stack.push(value),
            None => self.effect(opcode, source)?,
        }
        Ok(())
    }

    /// The opcodes that push a value. The comments give Python's names for them.
    fn value(&mut self, opcode: u8, source: &mut Source<'_>) -> Result<Option<Value>> {
        Ok(Some(match opcode {
            // NONE, NEWTRUE, NEWFALSE
            b'N' => Value::None,
            0x88 | 0x89 => Value::Int((opcode == 0x88).into()),
            // BININT1, BININT2, BININT, LONG1, INT
            b'K' => Value::Int(number::<1>(source)? as i64),
            b'M' => Value::Int(number::<2>(source)? as i64),
            b'J' => Value::Int((number::<4>(source)? as i32).into()),
            0x8a => match number::<1>(source).and_then(|length| source.bytes(length))?.split_last() {
                None => Value::Int(0),
                Some((&top, rest)) if rest.len() < 8 => {
                    Value::Int(rest.iter().rev().fold(i64::from(top as i8), |sum, &byte| sum << 8 | i64::from(byte)))
                }
                Some(_) => Value::Other,
            },
            b'I' => line(source)?.parse().map_or(Value::Other, Value::Int),
            // LONG4, BINFLOAT
            0x8b => number::<4>(source).and_then(|length| source.skip(length)).map(|()| Value::Other)?,
            b'G' => Value::Float(f64::from_be_bytes(source.array()?)),
            // The kinds of bytes
            b'C' => self.string(number::<1>(source)?, source, Object::Bytes)?,
            b'B' => self.string(number::<4>(source)?, source, Object::Bytes)?,
            0x8e | 0x96 => self.string(number::<8>(source)?, source, Object::Bytes)?,
            // The kinds of strings
            b'U' | 0x8c => self.string(number::<1>(source)?, source, text_or_bytes)?,
            b'T' | b'X' => self.string(number::<4>(source)?, source, text_or_bytes)?,
            0x8d => self.string(number::<8>(source)?, source, text_or_bytes)?,
            // The empty tuple, list, dictionary and set; TUPLE1 to TUPLE3; TUPLE, LIST, FROZENSET
            b')' | b']' | b'}' | 0x8f => self.sequence(Vec::new()),
            0x85..=0x87 => self.pop_last(usize::from(opcode - 0x84)).map(|items| self.sequence(items))?,
            b't' | b'l' | 0x91 => self.pop_marked().map(|items| self.sequence(items))?,
            // GLOBAL, STACK_GLOBAL
            b'c' => self.global(format!("{}.{}", line(source)?, line(source)?))?,
            0x93 => {
                let parts = self.pop_last(2)?.into_iter().map(|part| match part {
                    Value::Object(index) => match &self.objects[index] {
                        Object::Text(text) if text.len() <= SHORT_STRING => Ok(&**text),
                        _ => Err(damaged()),
                    },
                    _ => Err(damaged()),
                });
                let name = parts.collect::<Result<Vec<_>>>()?.join(".");
                self.global(name)?
            }
            // REDUCE, NEWOBJ, NEWOBJ_EX
            b'R' | 0x81 | 0x92 => {
                let parts = self.pop_last(if opcode == 0x92 { 3 } else { 2 })?;
                let keywords = parts.get(2).copied().unwrap_or(Value::None);
                self.result_of(Call { callable: parts[0], arguments: parts[1], keywords, is_new: opcode != b'R' })
            }
            // OBJ, which makes an instance of a class of Python 2's old style
            b'o' => {
                let mut parts = self.pop_marked()?.into_iter();
                let callable = parts.next().ok_or_else(damaged)?;
                let arguments = self.sequence(parts.collect());
                self.result_of(Call { callable, arguments, keywords: Value::None, is_new: false })
            }
            // EXT1, EXT2, EXT4, which give a class by its number
            0x82..=0x84 => source.skip(1 << (opcode - 0x82)).map(|()| Value::Other)?,
            // BINPERSID, DUP, BINGET, LONG_BINGET
            b'Q' => self.pop().map(|id| self.add(Object::Persistent(id)))?,
            b'2' => self.top()?,
            b'h' => *self.memo.get(&number::<1>(source)?).ok_or_else(damaged)?,
            b'j' => *self.memo.get(&number::<4>(source)?).ok_or_else(damaged)?,
            _ => return Ok(None),
        }))
    }

    /// The other opcodes.
    fn effect(&mut self, opcode: u8, source: &mut Source<'_>) -> Result<()> {
        match opcode {
            // PROTO, FRAME
            0x80 => source.skip(1)?,
            0x95 => source.skip(8)?,
            // MARK, POP, POP_MARK
            b'(' => self.marks.push(self.stack.len()),
            b'0' => drop(self.pop()?),
            b'1' => drop(self.pop_marked()?),
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' => drop(self.memo.insert(number::<1>(source)?, self.top()?)),
            b'r' => drop(self.memo.insert(number::<4>(source)?, self.top()?)),
            0x94 => drop(self.memo.insert(self.memo.len() as u64, self.top()?)),
            // APPEND, APPENDS, ADDITEMS
            b'a' | b'e' | 0x90 => {
                let items = if opcode == b'a' { self.pop_last(1)? } else { self.pop_marked()? };
                self.top_container()?.items.extend(items);
            }
            // SETITEM, SETITEMS
            b's' | b'u' => {
                let items = if opcode == b's' { self.pop_last(2)? } else { self.pop_marked()? };
                self.top_container()?.entries.extend(items.chunks_exact(2).map(|pair| (pair[0], pair[1])));
            }
            // BUILD
            b'b' => {
                let state = self.pop()?;
                self.top_container()?.state = Some(state);
            }
            _ => bail!(Format, "the pickle is damaged, or older than protocol 2: it has the opcode {opcode:#04x}"),
        }
        Ok(())
    }
}
