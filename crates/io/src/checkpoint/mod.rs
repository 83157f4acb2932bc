//! What `torch.save` writes: a pickle whose tensors refer to storages outside it.

mod rebuild;
mod walk;

use std::collections::HashMap;

use tenon_core::{DType, Result, bail, ensure, error};

use self::rebuild::{Rebuilder, StorageId};
use crate::TensorMap;
use crate::archive::Archive;
use crate::pickle::{Pickle, Value};
use crate::source::{Source, Stream, failure};

const SAVE_THE_WEIGHTS: &str = "save its weights instead, with torch.save(model.state_dict(), path)";

/// The folder of a zip archive that holds a checkpoint, with its slash.
pub fn folder_in(archive: &Archive<'_>) -> Option<String> {
    let folders = archive.names().iter().filter_map(|name| name.strip_suffix("data.pkl"));
    folders.filter(|folder| folder.ends_with('/')).min_by_key(|folder| folder.len()).map(str::to_owned)
}

pub fn read_archive(archive: &mut Archive<'_>, folder: &str) -> Result<TensorMap> {
    let is_script = archive.contains(&format!("{folder}constants.pkl"));
    ensure!(!is_script, Format, "this is a TorchScript archive, which is a program: {SAVE_THE_WEIGHTS}");
    let order = format!("{folder}byteorder");
    let is_big_endian = archive.contains(&order) && archive.read(&order, |source| source.array())? == *b"big";
    let pickle = archive.read(&format!("{folder}data.pkl"), Pickle::read)?;
    let mut load = |key: &str, dtype: DType| {
        archive.read(&format!("{folder}data/{key}"), |source| {
            source.tensor(dtype, &[(source.remaining() / dtype.size() as u64) as i64], is_big_endian)
        })
    };
    walk::tensors(&mut Rebuilder::new(&pickle, &mut load))
}

/// The format before PyTorch 1.6: five pickles, and then each storage after its count of elements.
pub fn read_legacy(stream: &mut dyn Stream) -> Result<TensorMap> {
    const MAGIC_NUMBER: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    let mut source = Source::at(stream, 0)?;
    let head = source.bytes(source.remaining().min(24))?;
    if !head.windows(MAGIC_NUMBER.len()).any(|window| window == MAGIC_NUMBER) {
        bail!(Format, "this is a pickle, but not one that torch.save wrote, or it is cut off");
    }
    let mut source = Source::at(stream, 0)?;
    // The magic number, a version, and facts about the machine.
    (0..3).try_for_each(|_| Pickle::read(&mut source).map(drop))?;
    let (pickle, keys) = (Pickle::read(&mut source)?, Pickle::read(&mut source)?);

    let ids = (0..pickle.objects.len()).filter_map(|index| StorageId::parse(&pickle, Value::Object(index)));
    let dtypes: HashMap<_, _> = ids.map(|id| (id.key, id.dtype())).collect();
    let (mut position, mut extents) = (stream.stream_position().map_err(failure)?, HashMap::new());
    for key in keys.items(keys.root).iter().filter_map(|&key| keys.text(key)) {
        let dtype = dtypes.get(key).cloned().unwrap_or_else(|| Err(error!(Format, "nothing uses storage {key:?}")))?;
        let mut source = Source::at(stream, position)?;
        let bytes = u64::from_le_bytes(source.array()?).saturating_mul(dtype.size() as u64);
        ensure!(bytes <= source.remaining(), Format, "the file is cut off in storage {key:?}");
        extents.insert(key, (position + 8, bytes));
        position += 8 + bytes;
    }
    let mut load = |key: &str, dtype: DType| {
        let &(start, bytes) = extents.get(key).ok_or_else(|| error!(Format, "the file lacks storage {key:?}"))?;
        Source::at(stream, start)?.tensor(dtype, &[(bytes / dtype.size() as u64) as i64], false)
    };
    walk::tensors(&mut Rebuilder::new(&pickle, &mut load))
}
