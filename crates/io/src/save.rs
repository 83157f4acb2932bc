//! Writing a map in the format that is asked for.

use std::io::{self, Cursor, Seek, Write};
use std::path::Path;

use tenon_core::{Error, Result, bail, ensure, error, memory};
use tenon_engine::{Tensor, host};

use crate::replace::replace;
use crate::{TensorMap, gguf, limits, npy, npz, safetensors};

/// A format that Tenon writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Any dtype but c128, and metadata.
    Safetensors,
    /// One tensor, of any dtype but bf16.
    Npy,
    /// Any dtype but bf16.
    Npz,
    /// Floats, signed integers and GGUF's encodings in up to four dimensions, and metadata.
    Gguf,
}

impl Format {
    /// The format whose files end in `extension`, in either letter case.
    pub fn from_extension(extension: &str) -> Result<Format> {
        Ok(match &*extension.to_ascii_lowercase() {
            "safetensors" => Format::Safetensors,
            "npy" => Format::Npy,
            "npz" => Format::Npz,
            "gguf" => Format::Gguf,
            _ => bail!(Argument, "the extension {extension:?} is none of safetensors, npy, npz and gguf"),
        })
    }

    fn write(self, map: &TensorMap, writer: &mut (impl Write + Seek)) -> Result<()> {
        limits::ENTRIES.check(map.len())?;
        match self {
            Format::Safetensors => safetensors::write(map, writer),
            Format::Gguf => gguf::write(map, writer),
            Format::Npz => npz::write(map, writer),
            Format::Npy => {
                ensure!(map.len() == 1, Argument, "an .npy file holds one tensor, not {}: use .npz", map.len());
                map.iter().try_for_each(|(name, tensor)| npy::write(name, tensor, writer))
            }
        }
    }
}

pub(crate) fn refusal(error: io::Error) -> Error {
    error!(Io, "{error}")
}

pub(crate) fn write_elements(tensor: &Tensor, writer: &mut dyn Write) -> Result<()> {
    host::with_bytes(tensor, |bytes| writer.write_all(bytes))?.map_err(refusal)
}

/// Writes `map` in the format that the extension of `path` names. A failure or a crash leaves the old file whole.
pub fn save(path: impl AsRef<Path>, map: &TensorMap) -> Result<()> {
    let path = path.as_ref();
    let format = Format::from_extension(&path.extension().unwrap_or_default().to_string_lossy());
    save_as(path, map, format.map_err(|error| error.about(path.display()))?)
}

/// [`save`] in `format`, whatever the file is called.
pub fn save_as(path: impl AsRef<Path>, map: &TensorMap, format: Format) -> Result<()> {
    let path = path.as_ref();
    replace(path, |writer| format.write(map, writer)).map_err(|error| error.about(path.display()))
}

/// The bytes of the file that [`save`] would write.
pub fn save_bytes(map: &TensorMap, format: Format) -> Result<Vec<u8>> {
    // Room for the longest that any format could make it, since a vector that fails to grow ends the process.
    let of_tensors = map.iter().map(|(name, tensor)| 6 * name.len() + 24 * tensor.rank() + host::byte_count(tensor));
    let of_metadata = map.metadata().map(|(key, value)| 6 * (key.len() + value.len()));
    let room = of_tensors.chain(of_metadata).fold(512usize, |sum, bytes| sum.saturating_add(bytes + 512));
    let room = if format == Format::Gguf {
        room.saturating_add((map.len() + 1) * gguf::alignment(map).unwrap_or(0) as usize)
    } else {
        room
    };
    let mut cursor = Cursor::new(memory::vec_with_capacity(room)?);
    format.write(map, &mut cursor)?;
    Ok(cursor.into_inner())
}
