//! NumPy's `.npy`, and `.npz`, which is a zip of them.

use std::io::{Seek, Write};

use serde::Deserialize;
use tenon_core::{Category, DType, Result, bail, ensure, error};
use tenon_engine::{Tensor, host};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::archive::Archive;
use crate::save::{refusal, write_elements};
use crate::source::Source;
use crate::{TensorMap, limits};

pub const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Deserialize)]
struct Header {
    descr: serde_json::Value,
    fortran_order: bool,
    shape: Vec<i64>,
}

/// NumPy's name for a dtype, without the byte order.
fn code(dtype: DType) -> Option<String> {
    let letter = match dtype.category() {
        Category::Bool => 'b',
        Category::Integer if dtype.is_unsigned() => 'u',
        Category::Integer => 'i',
        Category::Float => 'f',
        Category::Complex => 'c',
    };
    (dtype != DType::BF16).then(|| format!("{letter}{}", dtype.size()))
}

/// The header is a Python literal, and these changes make it JSON. Python 2 ended a long integer with `L`.
fn as_json(literal: &[u8]) -> String {
    let compact: String = String::from_utf8_lossy(literal).split_whitespace().collect();
    let changes = [("'", "\""), ("(", "["), (")", "]"), ("True", "true"), ("False", "false"), ("L", "")];
    changes.iter().chain(&[(",]", "]"), (",}", "}")]).fold(compact, |text, (old, new)| text.replace(old, new))
}

pub fn read(source: &mut Source<'_>) -> Result<Tensor> {
    let [magic @ .., major, _] = source.array::<8>()?;
    let length = match major {
        _ if magic != MAGIC => bail!(Format, "this is not a NumPy array"),
        1 => u16::from_le_bytes(source.array()?).into(),
        2 | 3 => u32::from_le_bytes(source.array()?),
        _ => bail!(Format, "version {major} of NumPy's format is unknown"),
    };
    limits::HEADER.check(length)?;
    let Header { descr, fortran_order, mut shape } = serde_json::from_str(&as_json(&source.bytes(length.into())?))
        .map_err(|error| error!(Format, "the NumPy header is damaged: {error}"))?;
    let descr = descr.as_str().ok_or_else(|| error!(Format, "this is a structured array: save each field apart"))?;
    let name = descr.trim_start_matches(['<', '>', '|', '=']);
    let Some(&dtype) = DType::ALL.iter().find(|&&dtype| code(dtype).is_some_and(|code| code == name)) else {
        match name.chars().next() {
            Some('O') => bail!(Format, "this is an array of pickled objects, not of numbers"),
            Some('S' | 'U') => bail!(Format, "this is an array of strings, not of numbers"),
            _ => bail!(Format, "Tenon has no dtype for NumPy's {descr:?}"),
        }
    };
    if !fortran_order {
        return source.tensor(dtype, &shape, descr.starts_with('>'));
    }
    shape.reverse();
    source.tensor(dtype, &shape, descr.starts_with('>'))?.permute(&Vec::from_iter((0..shape.len() as i64).rev()))
}

pub fn read_archive(archive: &mut Archive<'_>) -> Result<TensorMap> {
    let mut map = TensorMap::new();
    // A Mac adds a folder of its own to the archives that it makes.
    for member in archive.names().to_vec().iter().filter(|name| !name.starts_with("__MACOSX/")) {
        if let Some(name) = member.strip_suffix(".npy") {
            map.add_loaded(name, archive.read(member, read))?;
        }
    }
    ensure!(
        !map.is_empty() || archive.names().is_empty(),
        Format,
        "this zip archive holds no arrays and no checkpoint"
    );
    Ok(map)
}

pub fn write(name: &str, tensor: &Tensor, writer: &mut dyn Write) -> Result<()> {
    let code = code(tensor.dtype()).ok_or_else(|| error!(DType, "{name:?}: NumPy has no {}", tensor.dtype()))?;
    let shape: String = tensor.sizes().iter().map(|size| format!("{size},")).collect();
    let literal = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({shape})}}");
    // The data starts at a multiple of 64 bytes, after the ten that precede the header and its newline.
    let width = (literal.len() + 11).next_multiple_of(64) - 11;
    let header = format!("{literal:width$}\n");
    let head = [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes()].concat();
    writer.write_all(&head).map_err(refusal)?;
    write_elements(tensor, writer)
}

pub fn write_archive(map: &TensorMap, writer: &mut (impl Write + Seek)) -> Result<()> {
    // A `ZipWriter` that is dropped unfinished finishes itself, and prints if that fails.
    let mut zip = std::mem::ManuallyDrop::new(ZipWriter::new(writer));
    for (name, tensor) in map.iter() {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let options = options.large_file(host::byte_count(tensor) >= 1 << 31);
        zip.start_file(format!("{name}.npy"), options).map_err(|error| refusal(error.into()))?;
        write(name, tensor, &mut *zip)?;
    }
    std::mem::ManuallyDrop::into_inner(zip).finish().map(drop).map_err(|error| refusal(error.into()))
}
