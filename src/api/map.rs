//! Tensors by name, in the order in which they were added, and text by key. A string that a map gives out lives as
//! long as the map.

use std::collections::HashSet;
use std::ffi::CString;

use parking_lot::Mutex;
use tenon_io::TensorMap;

use super::prelude::*;
use crate::results::c_string;

pub struct SharedMap {
    map: Mutex<TensorMap>,
    given_out: Mutex<HashSet<CString>>,
}

impl SharedMap {
    pub fn new(map: TensorMap) -> SharedMap {
        SharedMap { map: Mutex::new(map), given_out: Mutex::default() }
    }

    /// The map as it is now, for work that should not hold its lock.
    pub fn snapshot(&self) -> TensorMap {
        self.map.lock().clone()
    }

    /// Sets all the tensors that `fill` gives, or none.
    pub fn extend(&self, fill: impl FnOnce(&mut TensorMap) -> Result<()>) -> Result<()> {
        let mut added = TensorMap::new();
        fill(&mut added)?;
        // The old tensors outlive the lock, since dropping one may run the host's deleter.
        let _old: Vec<_> = added.iter().map(|(name, tensor)| self.map.lock().insert(name, tensor.clone())).collect();
        Ok(())
    }

    fn give_out(&self, text: &str) -> Result<*const c_char> {
        let text = c_string(text)?;
        let mut given_out = self.given_out.lock();
        if !given_out.contains(&text) {
            given_out.insert(text.clone());
        }
        Ok(given_out.get(&text).expect("it was just added").as_ptr())
    }
}

/// An empty map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_new(result: *mut tn_tensor_map) -> tn_status {
    barrier("tensor_map_new", &mut || Place::new(result, "result")?.create(SharedMap::new(TensorMap::new())))
}

/// Adds a tensor, or puts it in the place of the one of that name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_set(map: tn_tensor_map, name: *const c_char, tensor: tn_tensor) -> tn_status {
    barrier("tensor_map_set", &mut || {
        let name = decode::text(name, "name")?.required("name")?;
        let tensor = handle::get(tensor, "tensor")?;
        handle::get(map, "map")?.extend(|added| {
            added.insert(name, tensor);
            Ok(())
        })
    })
}

/// The tensor called `name`. A missing name is `TN_ERR_INDEX`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_get(
    map: tn_tensor_map,
    name: *const c_char,
    result: *mut tn_tensor,
) -> tn_status {
    barrier("tensor_map_get", &mut || {
        let tensor = handle::get(map, "map")?.map.lock().get(decode::text(name, "name")?.required("name")?)?.clone();
        Place::new(result, "result")?.create(tensor)
    })
}

/// How many tensors the map holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_size(map: tn_tensor_map, result: *mut i64) -> tn_status {
    barrier("tensor_map_size", &mut || {
        Place::new(result, "result")?.write(handle::get(map, "map")?.map.lock().len() as i64)
    })
}

/// The name of the tensor at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_name(map: tn_tensor_map, index: i64, result: *mut *const c_char) -> tn_status {
    barrier("tensor_map_name", &mut || {
        let shared = handle::get(map, "map")?;
        let map = shared.map.lock();
        let (name, _) = map.at(decode::index(index, map.len())?).expect("the index was checked");
        Place::new(result, "result")?.write(shared.give_out(name)?)
    })
}

/// Adds or replaces an item of metadata. Of the file formats only safetensors holds it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_set_metadata(
    map: tn_tensor_map,
    key: *const c_char,
    value: *const c_char,
) -> tn_status {
    barrier("tensor_map_set_metadata", &mut || {
        let key = decode::text(key, "key")?.required("key")?;
        let value = decode::text(value, "value")?.required("value")?;
        handle::get(map, "map").map(|shared| shared.map.lock().set_metadata(key, value))
    })
}

/// How many items of metadata the map holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_metadata_size(map: tn_tensor_map, result: *mut i64) -> tn_status {
    barrier("tensor_map_metadata_size", &mut || {
        Place::new(result, "result")?.write(handle::get(map, "map")?.map.lock().metadata().len() as i64)
    })
}

/// The item of metadata at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_metadata(
    map: tn_tensor_map,
    index: i64,
    key: *mut *const c_char,
    value: *mut *const c_char,
) -> tn_status {
    barrier("tensor_map_metadata", &mut || {
        let places = (Place::new(key, "key")?, Place::new(value, "value")?);
        let shared = handle::get(map, "map")?;
        let map = shared.map.lock();
        let (key, value) = map.metadata().nth(decode::index(index, map.metadata().len())?).expect("it was checked");
        let (key, value) = (shared.give_out(key)?, shared.give_out(value)?);
        places.0.write(key).and(places.1.write(value))
    })
}

/// How many tensors and arrays were left out by the load that made the map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_skipped_size(map: tn_tensor_map, result: *mut i64) -> tn_status {
    barrier("tensor_map_skipped_size", &mut || {
        Place::new(result, "result")?.write(handle::get(map, "map")?.map.lock().skipped().len() as i64)
    })
}

/// The name of the skipped entry at `index`, and why it was left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_skipped(
    map: tn_tensor_map,
    index: i64,
    name: *mut *const c_char,
    reason: *mut *const c_char,
) -> tn_status {
    barrier("tensor_map_skipped", &mut || {
        let places = (Place::new(name, "name")?, Place::new(reason, "reason")?);
        let shared = handle::get(map, "map")?;
        let map = shared.map.lock();
        let skipped = &map.skipped()[decode::index(index, map.skipped().len())?];
        let (name, reason) = (shared.give_out(&skipped.name)?, shared.give_out(&skipped.reason)?);
        places.0.write(name).and(places.1.write(reason))
    })
}

/// A second handle to the same map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_tensor_map_retain(map: tn_tensor_map, result: *mut tn_tensor_map) -> tn_status {
    barrier("tensor_map_retain", &mut || Place::new(result, "result")?.create(handle::get(map, "map")?))
}

/// Gives up a handle, which may be NULL. Tensors that were taken from the map live on.
#[unsafe(no_mangle)]
pub extern "C" fn tn_tensor_map_release(map: tn_tensor_map) -> tn_status {
    barrier("tensor_map_release", &mut || handle::release(map, "map"))
}
