//! What `torch.save` writes: a pickle whose tensors refer to storages outside it.

mod describe;
mod key;
mod members;
mod rebuild;
mod tar;
mod walk;

use std::collections::HashMap;

use tenon_core::{DType, Result, bail, ensure, error};

use self::describe::StorageId;
use self::members::Role;
use self::rebuild::Rebuilder;
pub use self::tar::{is_tar, read_tar};
use crate::TensorMap;
use crate::archive::Archive;
use crate::pickle::{Pickle, Value};
use crate::source::{Source, Stream, failure};

/// The folder of a zip archive that holds a checkpoint, with its slash.
pub fn folder_in(archive: &Archive<'_>) -> Option<String> {
    let folders = archive.names().iter().filter_map(|name| name.strip_suffix("data.pkl"));
    folders.filter(|folder| folder.ends_with('/')).min_by_key(|folder| folder.len()).map(str::to_owned)
}

/// The format since PyTorch 1.6, and TorchScript's, which adds code and the constants that it uses.
pub fn read_archive(archive: &mut Archive<'_>, folder: &str) -> Result<TensorMap> {
    let order = format!("{folder}byteorder");
    let is_big_endian = archive.contains(&order) && archive.read(&order, |source| source.array())? == *b"big";
    let is_script = archive.contains(&format!("{folder}constants.pkl"));
    let mut read_part = |part: &str, prefix: &str, role: Role, map: &mut TensorMap| {
        let pickle = archive.read(&format!("{folder}{part}.pkl"), Pickle::read)?;
        let mut load = |key: &str, dtype: DType| {
            archive.read(&format!("{folder}{part}/{key}"), |source| {
                source.tensor(dtype, &[(source.remaining() / dtype.size() as u64) as i64], is_big_endian)
            })
        };
        walk::add_tensors(Rebuilder::new(&pickle, &mut load), prefix, role, map)
    };
    let mut map = TensorMap::new();
    read_part("data", "", Role::Content, &mut map)?;
    if is_script {
        // Freezing a module turns its weights into constants.
        let is_frozen = map.is_empty();
        let role = if is_frozen { Role::Content } else { Role::Unwanted("this is a constant of the module's code") };
        read_part("constants", "CONSTANTS.c", role, &mut map)?;
    }
    Ok(map)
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
    let ids: HashMap<_, _> = ids.map(|id| (id.key, id)).collect();
    let mut position = stream.stream_position().map_err(failure)?;
    let mut extents = HashMap::new();
    for key in keys.items(keys.root).iter().filter_map(|&key| keys.text(key)) {
        let id = ids.get(key).ok_or_else(|| error!(Format, "nothing uses storage {key:?}"))?;
        let mut source = Source::at(stream, position)?;
        let bytes = u64::from_le_bytes(source.array()?).saturating_mul(id.element_size()?);
        ensure!(bytes <= source.remaining(), Format, "the file is cut off in storage {key:?}");
        extents.insert(key, (position + 8, bytes));
        position += 8 + bytes;
    }
    let mut load = |key: &str, dtype: DType| {
        let &(start, bytes) = extents.get(key).ok_or_else(|| error!(Format, "the file lacks storage {key:?}"))?;
        Source::at(stream, start)?.tensor(dtype, &[(bytes / dtype.size() as u64) as i64], false)
    };
    let mut map = TensorMap::new();
    walk::add_tensors(Rebuilder::new(&pickle, &mut load), "", Role::Content, &mut map)?;
    Ok(map)
}
