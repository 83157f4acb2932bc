//! Writing GGUF of version 3.

use std::io::{self, Read, Write};

use tenon_core::{DType, Encoding, Result, ensure, error};
use tenon_engine::{Tensor, host};

use super::value::{write_text, write_value};
use super::{MAGIC, MOST_DIMENSIONS, STORED, Stored, alignment};
use crate::save::{refusal, write_elements};
use crate::{TensorMap, limits};

const VERSION: u32 = 3;
/// llama.cpp refuses a longer one.
const LONGEST_NAME: usize = 63;

pub fn write(map: &TensorMap, writer: &mut dyn Write) -> Result<()> {
    let alignment = alignment(map).map_err(|error| error!(Argument, "{error}"))? as usize;
    let mut header = Vec::from(*MAGIC);
    header.extend(VERSION.to_le_bytes());
    header.extend([map.len(), map.metadata().len()].map(|count| (count as u64).to_le_bytes()).as_flattened());
    for (key, text) in map.metadata() {
        write_text(key, &mut header);
        write_value(key, text, map.metadata_type(key), &mut header)?;
    }
    let mut contents = Vec::new();
    let mut offset = 0;
    for (name, tensor) in map.iter() {
        ensure!(
            name.len() <= LONGEST_NAME,
            Argument,
            "{name:?} is longer than the {LONGEST_NAME} bytes of a name in GGUF"
        );
        ensure!(
            tensor.rank() <= MOST_DIMENSIONS,
            Shape,
            "{name:?}: GGUF has no more than 4 dimensions, and this is {tensor:?}"
        );
        let (number, content) =
            stored(tensor).ok_or_else(|| error!(DType, "{name:?}: GGUF has no {}", tensor.dtype()))?;
        write_text(name, &mut header);
        header.extend((tensor.rank() as u32).to_le_bytes());
        header.extend(tensor.sizes().iter().rev().flat_map(|size| size.to_le_bytes()));
        header.extend(number.to_le_bytes());
        header.extend((offset as u64).to_le_bytes());
        offset = host::byte_count(&content).next_multiple_of(alignment).saturating_add(offset);
        contents.push(content);
    }
    limits::HEADER.check(header.len())?;
    let pad = |writer: &mut dyn Write, len: usize| {
        io::copy(&mut io::repeat(0).take((len.next_multiple_of(alignment) - len) as u64), writer)
            .map(drop)
            .map_err(refusal)
    };
    writer.write_all(&header).map_err(refusal)?;
    pad(writer, header.len())?;
    contents
        .iter()
        .try_for_each(|content| write_elements(content, writer).and_then(|()| pad(writer, host::byte_count(content))))
}

/// ggml's number for the tensor's type, and what is written. An encoding that GGUF lacks is decoded.
fn stored(tensor: &Tensor) -> Option<(u32, Tensor)> {
    let number = |stored: Stored| STORED.iter().find(|entry| entry.1 == stored).map(|entry| entry.0);
    let as_blocks = host::blocks(tensor).and_then(|(encoding, blocks)| {
        let stored = match encoding {
            Encoding::F16 => Stored::Plain(DType::F16),
            Encoding::BF16 => Stored::Plain(DType::BF16),
            _ => Stored::Encoded(encoding),
        };
        Some((number(stored)?, blocks))
    });
    as_blocks.or_else(|| Some((number(Stored::Plain(tensor.dtype()))?, tensor.clone())))
}
