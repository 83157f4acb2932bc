//! Loading and saving. `docs/files.md` lists the formats and their limits.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tenon_engine::Tensor;
use tenon_io::Format;

use super::map::SharedMap;
use super::prelude::*;

pub(super) unsafe fn path<'a>(path: *const c_char) -> Result<&'a Path> {
    ensure!(!path.is_null(), Argument, "path is NULL");
    Ok(Path::new(OsStr::from_bytes(CStr::from_ptr(path).to_bytes())))
}

pub(super) unsafe fn contents<'a>(data: *const c_void, bytes: usize) -> Result<&'a [u8]> {
    ensure!(bytes == 0 || !data.is_null() && bytes <= isize::MAX as usize, Argument, "data cannot hold {bytes} bytes");
    Ok(if bytes == 0 { &[] } else { std::slice::from_raw_parts(data.cast(), bytes) })
}

/// Reads safetensors (or the index of their shards), .npy, .npz or a PyTorch checkpoint, whatever the file's name.
/// Nothing in the file is executed. One bare array gets the name "", and nested containers give dotted names.
/// Entries that Tenon cannot hold are skipped, and the map lists them. A file that has only such entries is refused.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_load(path: *const c_char, result: *mut tn_tensor_map) -> tn_status {
    barrier("load", &mut || Place::new(result, "result")?.create(SharedMap::new(tenon_io::load(self::path(path)?)?)))
}

/// Like `tn_load`, but the tensors of safetensors and .npy files are read-only views of the file. While they live,
/// the file may be replaced or deleted; cutting it short would end the process.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_load_mapped(path: *const c_char, result: *mut tn_tensor_map) -> tn_status {
    barrier("load_mapped", &mut || {
        Place::new(result, "result")?.create(SharedMap::new(tenon_io::load_mapped(self::path(path)?)?))
    })
}

/// Like `tn_load`, from a file's bytes, which are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_load_buffer(data: *const c_void, bytes: usize, result: *mut tn_tensor_map) -> tn_status {
    barrier("load_buffer", &mut || {
        let file = contents(data, bytes)?;
        Place::new(result, "result")?.create(SharedMap::new(tenon_io::load_bytes(file)?))
    })
}

/// Whether a file is for `tn_model_load`: ONNX or .pt2, and not only weights. It goes by the first bytes or an archive's
/// list, so such a file may yet turn out to be damaged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_file_is_model(path: *const c_char, result: *mut bool) -> tn_status {
    barrier("file_is_model", &mut || Place::new(result, "result")?.write(tenon_io::is_model(self::path(path)?)?))
}

/// Writes .safetensors, .npy, .npz or .gguf, as the extension says. A failure or a crash leaves the old file whole.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_save(path: *const c_char, map: tn_tensor_map) -> tn_status {
    barrier("save", &mut || tenon_io::save(self::path(path)?, &handle::get(map, "map")?.snapshot()))
}

/// Like `tn_save`, whatever the file is called. `format` is "safetensors", "npy", "npz" or "gguf".
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_save_as(path: *const c_char, map: tn_tensor_map, format: *const c_char) -> tn_status {
    barrier("save_as", &mut || {
        let format = Format::from_extension(decode::text(format, "format")?.required("format")?)?;
        tenon_io::save_as(self::path(path)?, &handle::get(map, "map")?.snapshot(), format)
    })
}

/// The bytes that `tn_save` would write, as a u8 vector. `format` is "safetensors", "npy", "npz" or "gguf".
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_save_buffer(
    format: *const c_char,
    map: tn_tensor_map,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("save_buffer", &mut || {
        let format = Format::from_extension(decode::text(format, "format")?.required("format")?)?;
        let result = Place::new(result, "result")?;
        let file = tenon_io::save_bytes(&handle::get(map, "map")?.snapshot(), format)?;
        result.create(Tensor::from_slice(&file, &[file.len() as i64])?)
    })
}
