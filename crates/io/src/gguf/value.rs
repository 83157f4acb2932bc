//! GGUF's typed metadata as text: a string is itself, and anything else is JSON.

use serde_json::Value;
use tenon_core::{Result, bail, ensure, error};

use crate::limits;
use crate::source::Source;

/// In the order of their numbers in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F32,
    Bool,
    Text,
    Array,
    U64,
    I64,
    F64,
}

/// Arrays within each other, and what the innermost hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    depth: usize,
    leaf: Kind,
}

const TEXT: Type = Type { depth: 0, leaf: Kind::Text };

pub fn read_kind(source: &mut Source<'_>) -> Result<Kind> {
    use Kind::*;
    let number = u32::from_le_bytes(source.array()?);
    let found = [U8, I8, U16, I16, U32, I32, F32, Bool, Text, Array, U64, I64, F64].get(number as usize).copied();
    found.ok_or_else(|| error!(Format, "there is no type of metadata with the number {number}"))
}

/// Bytes that are not UTF-8, which some vocabularies have, become U+FFFD.
pub fn read_text(source: &mut Source<'_>) -> Result<String> {
    let length = u64::from_le_bytes(source.array()?);
    limits::HEADER.check(length.min(source.remaining()))?;
    Ok(String::from_utf8_lossy(&source.bytes(length)?).into_owned())
}

/// `before` is how much text the file has given so far.
pub fn read_value(source: &mut Source<'_>, before: usize) -> Result<(String, Type)> {
    let kind = read_kind(source)?;
    if kind == Kind::Text {
        return Ok((read_text(source)?, TEXT));
    }
    let mut reader = Reader { source, before, json: String::new(), found: TEXT };
    reader.append(kind, 0)?;
    Ok((reader.json, reader.found))
}

struct Reader<'a, 'b> {
    source: &'a mut Source<'b>,
    before: usize,
    json: String,
    found: Type,
}

impl Reader<'_, '_> {
    fn append(&mut self, kind: Kind, depth: usize) -> Result<()> {
        limits::HEADER.check(self.before + self.json.len())?;
        macro_rules! number {
            ($type:ty) => {
                serde_json::to_string(&<$type>::from_le_bytes(self.source.array()?))
            };
        }
        let json = match kind {
            Kind::Array => return self.append_array(depth + 1),
            Kind::Text => serde_json::to_string(&read_text(self.source)?),
            Kind::Bool => serde_json::to_string(&(self.source.array()? != [0])),
            Kind::U8 => number!(u8),
            Kind::I8 => number!(i8),
            Kind::U16 => number!(u16),
            Kind::I16 => number!(i16),
            Kind::U32 => number!(u32),
            Kind::I32 => number!(i32),
            Kind::U64 => number!(u64),
            Kind::I64 => number!(i64),
            Kind::F32 => Ok(float(f32::from_le_bytes(self.source.array()?))),
            Kind::F64 => Ok(float(f64::from_le_bytes(self.source.array()?))),
        };
        self.json += &json.expect("numbers and text are JSON");
        self.found = Type { depth, leaf: kind };
        Ok(())
    }

    fn append_array(&mut self, depth: usize) -> Result<()> {
        limits::NESTING.check(depth)?;
        let kind = read_kind(self.source)?;
        let count = u64::from_le_bytes(self.source.array()?);
        ensure!(count <= self.source.remaining(), Format, "the file is cut off: it has no room for {count} values");
        self.found = Type { depth, leaf: kind };
        self.json.push('[');
        for index in 0..count {
            self.json += if index > 0 { "," } else { "" };
            self.append(kind, depth)?;
        }
        self.json.push(']');
        Ok(())
    }
}

/// With a point or an exponent. JSON has no NaN and no infinity, so those are strings.
fn float<T: Copy + Into<f64> + std::fmt::Debug>(value: T) -> String {
    if value.into().is_finite() { format!("{value:?}") } else { format!("\"{value:?}\"") }
}

pub fn write_text(text: &str, bytes: &mut Vec<u8>) {
    bytes.extend((text.len() as u64).to_le_bytes());
    bytes.extend(text.as_bytes());
}

/// As the type that it was `loaded` with, if it still fits that, and otherwise as the type that llama.cpp would expect.
pub fn write_value(key: &str, text: &str, loaded: Option<Type>, bytes: &mut Vec<u8>) -> Result<()> {
    let value = serde_json::from_str(text).unwrap_or(Value::Null);
    for candidate in loaded.into_iter().chain(likely_types(key, &value)) {
        let value = if candidate == TEXT { &Value::String(text.to_owned()) } else { &value };
        let mut own = Vec::from(candidate.number().to_le_bytes());
        if candidate.write(value, &mut own).is_some() {
            bytes.append(&mut own);
            return Ok(());
        }
    }
    bail!(Internal, "any text can be written as text")
}

fn likely_types(key: &str, value: &Value) -> Vec<Type> {
    const FLOATS: [&str; 6] = ["epsilon", "freq_base", "factor", "scale", "scores", "softcapping"];
    const GENERAL_NUMBERS: [&str; 4] = ["alignment", "count", "file_type", "quantization_version"];
    let ends_with_one = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
    let depth = std::iter::successors(Some(value), |value| value.get(0)).take_while(|value| value.is_array()).count();
    let leaves: &[Kind] = match depth {
        0 if value.is_string() || key.starts_with("general.") && !ends_with_one(&GENERAL_NUMBERS) => &[],
        _ if ends_with_one(&FLOATS) => &[Kind::F32, Kind::Text],
        0 => &[Kind::U32, Kind::I32, Kind::U64, Kind::I64, Kind::F32, Kind::Bool],
        _ => &[Kind::Text, Kind::I32, Kind::I64, Kind::F32, Kind::Bool],
    };
    leaves.iter().map(|&leaf| Type { depth, leaf }).chain([TEXT]).collect()
}

impl Type {
    fn number(self) -> u32 {
        (if self.depth > 0 { Kind::Array } else { self.leaf }) as u32
    }

    /// `None` if the value is not of this type.
    fn write(self, value: &Value, bytes: &mut Vec<u8>) -> Option<()> {
        if self.depth > 0 {
            let items = value.as_array()?;
            let inner = Type { depth: self.depth - 1, ..self };
            bytes.extend(inner.number().to_le_bytes());
            bytes.extend((items.len() as u64).to_le_bytes());
            return items.iter().try_for_each(|item| inner.write(item, bytes));
        }
        macro_rules! integer {
            ($type:ty) => {
                bytes.extend(<$type>::try_from(value.as_number()?.as_i128()?).ok()?.to_le_bytes())
            };
        }
        let real = || value.as_f64().or_else(|| value.as_str()?.parse().ok().filter(|real: &f64| !real.is_finite()));
        match self.leaf {
            Kind::Array => return None,
            Kind::Text => write_text(value.as_str()?, bytes),
            Kind::Bool => bytes.push(value.as_bool()?.into()),
            Kind::U8 => integer!(u8),
            Kind::I8 => integer!(i8),
            Kind::U16 => integer!(u16),
            Kind::I16 => integer!(i16),
            Kind::U32 => integer!(u32),
            Kind::I32 => integer!(i32),
            Kind::U64 => integer!(u64),
            Kind::I64 => integer!(i64),
            Kind::F32 => bytes.extend((real()? as f32).to_le_bytes()),
            Kind::F64 => bytes.extend(real()?.to_le_bytes()),
        }
        Some(())
    }
}
