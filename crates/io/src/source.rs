//! Reading a file's bytes into tensors, without believing what the file says of their size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Component, Path};
use std::sync::Arc;

use memmap2::Mmap;
use tenon_core::{DType, Device, Encoding, Error, Result, checked_numel, ensure, error, memory};
use tenon_engine::{Tensor, host};

/// An open file, or a buffer.
pub trait Stream: BufRead + Seek {}

impl<T: BufRead + Seek> Stream for T {}

/// Tells a damaged file from a refusal by the operating system.
pub fn failure(error: io::Error) -> Error {
    match error.kind() {
        _ if error.raw_os_error().is_some() => error!(Io, "{error}"),
        ErrorKind::UnexpectedEof => error!(Format, "the file is cut off"),
        _ => error!(Format, "the file is damaged: {error}"),
    }
}

pub fn open(path: &Path) -> Result<BufReader<File>> {
    // Opening a pipe could wait for ever.
    ensure!(path.metadata().map_err(failure)?.is_file(), Io, "this is not a regular file");
    File::open(path).map(BufReader::new).map_err(failure)
}

/// Whether `name`, which one file gives for another, is a path within its folder.
pub fn stays_inside(name: &str) -> bool {
    !name.is_empty()
        && Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// What is left of a file or of an archive's member.
pub struct Source<'a> {
    reader: &'a mut dyn Read,
    remaining: u64,
    /// The whole file, which ends where this does, if tensors are to use it in place.
    mapping: Option<Arc<Mmap>>,
}

impl<'a> Source<'a> {
    pub fn new(reader: &'a mut dyn Read, length: u64) -> Self {
        Source { reader, remaining: length, mapping: None }
    }

    /// From `position` to the end of `stream`.
    pub fn at(stream: &'a mut dyn Stream, position: u64) -> Result<Self> {
        let length = stream.seek(SeekFrom::End(0)).map_err(failure)?;
        stream.seek(SeekFrom::Start(position.min(length))).map_err(failure)?;
        Ok(Source::new(stream, length.saturating_sub(position)))
    }

    pub fn mapped(self, mapping: Option<Arc<Mmap>>) -> Self {
        Source { mapping, ..self }
    }

    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    fn claim(&mut self, bytes: u64) -> Result<()> {
        let left = self.remaining;
        ensure!(bytes <= left, Format, "the file is cut off: {bytes} more bytes are needed, and {left} are left");
        self.remaining -= bytes;
        Ok(())
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.claim(N as u64)?;
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes).map_err(failure)?;
        Ok(bytes)
    }

    pub fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        self.claim(count)?;
        let mut bytes = memory::vec_with_capacity(count as usize)?;
        bytes.resize(count as usize, 0);
        self.reader.read_exact(&mut bytes).map_err(failure)?;
        Ok(bytes)
    }

    pub fn skip(&mut self, count: u64) -> Result<()> {
        self.claim(count)?;
        io::copy(&mut self.reader.take(count), &mut io::sink()).map(drop).map_err(failure)
    }

    /// The next row-major tensor, in whole blocks.
    pub fn encoded(&mut self, encoding: Encoding, sizes: &[i64]) -> Result<Tensor> {
        let numel = checked_numel(sizes).map_err(|error| error!(Format, "{error}"))?;
        host::from_blocks(&self.tensor(DType::U8, &[encoding.bytes_of(numel as usize) as i64], false)?, encoding, sizes)
    }

    /// The next row-major tensor.
    pub fn tensor(&mut self, dtype: DType, sizes: &[i64], is_big_endian: bool) -> Result<Tensor> {
        let numel = checked_numel(sizes).map_err(|error| error!(Format, "{error}"))?;
        let left = self.remaining as usize;
        let part = dtype.to_real().size();
        self.claim((numel as u64).saturating_mul(dtype.size() as u64))?;
        let Some(mapping) = self.mapping.clone() else {
            return filled(dtype, sizes, is_big_endian, |bytes| self.reader.read_exact(bytes).map_err(failure));
        };
        let start = mapping.len().checked_sub(left).ok_or_else(|| error!(Format, "the file is being changed"))?;
        if is_big_endian || !start.is_multiple_of(part) {
            return filled(dtype, sizes, is_big_endian, |bytes| (&mapping[start..]).read_exact(bytes).map_err(failure));
        }
        let data = mapping[start..].as_ptr().cast_mut();
        // SAFETY: the claim shows that the elements lie within the mapping, which the deleter keeps.
        unsafe { host::borrow(Device::Cpu, data, dtype, sizes, None, false, Some(Box::new(|| drop(mapping)))) }
    }
}

fn filled(dtype: DType, sizes: &[i64], swap: bool, read: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Tensor> {
    host::filled(dtype, sizes, |bytes| {
        read(bytes)?;
        if swap {
            bytes.chunks_exact_mut(dtype.to_real().size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    })
}
