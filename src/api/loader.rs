//! Batches of a data set, an epoch at a time. Their order depends only on the seed and the epoch's number.

use tenon_nn::{Batching, Loader};

use super::prelude::*;

/// Batches of a data set of `samples`. `fetch` gets an i64 vector of indices, and gives the tensors of those samples.
/// With `drop_last` a last, smaller batch is left out.
///
/// Usual values: shuffle = true, seed = 0, drop_last = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_loader_new(
    fetch: tn_function,
    samples: i64,
    batch_size: i64,
    shuffle: bool,
    seed: u64,
    drop_last: bool,
    result: *mut tn_loader,
) -> tn_status {
    barrier("loader_new", &mut || {
        let fetch = handle::get(fetch, "fetch")?;
        let batching = Batching { batch_size, shuffle: shuffle.then_some(seed), drop_last };
        let loader = Loader::new(samples, batching, move |indices| fetch.call(std::slice::from_ref(indices)))?;
        Place::new(result, "result")?.create(loader)
    })
}

/// Batches of `tensors`, whose first dimensions count the samples.
///
/// Usual values: shuffle = true, seed = 0, drop_last = false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_loader_of_tensors(
    tensors: *const tn_tensor,
    count: i64,
    batch_size: i64,
    shuffle: bool,
    seed: u64,
    drop_last: bool,
    result: *mut tn_loader,
) -> tn_status {
    barrier("loader_of_tensors", &mut || {
        let tensors = decode::tensors(tensors, count, "tensors")?.required("tensors")?;
        let batching = Batching { batch_size, shuffle: shuffle.then_some(seed), drop_last };
        Place::new(result, "result")?.create(Loader::of_tensors(&tensors, batching)?)
    })
}

/// Keeps only the part of each epoch that belongs to `rank` of `ranks`, and starts the epoch again. All ranks get equally
/// many samples: the first few are repeated, or with `drop_last` the last few left out.
#[unsafe(no_mangle)]
pub extern "C" fn tn_loader_shard(loader: tn_loader, rank: i64, ranks: i64) -> tn_status {
    barrier("loader_shard", &mut || handle::get(loader, "loader")?.shard(rank, ranks))
}

/// Fetches up to this many batches ahead, on a thread of its own. 0 fetches each on the thread that asks for it. Starting
/// an epoch and releasing the loader wait for the batch that is being fetched.
///
/// Usual values: batches = 2.
#[unsafe(no_mangle)]
pub extern "C" fn tn_loader_prefetch(loader: tn_loader, batches: i64) -> tn_status {
    barrier("loader_prefetch", &mut || handle::get(loader, "loader")?.prefetch(batches))
}

/// Goes to the start of the epoch with this number. A new loader is at that of 0.
#[unsafe(no_mangle)]
pub extern "C" fn tn_loader_start(loader: tn_loader, epoch: i64) -> tn_status {
    barrier("loader_start", &mut || {
        ensure!(epoch >= 0, Argument, "the epoch {epoch} is negative");
        handle::get(loader, "loader").map(|loader| loader.start(epoch as u64))
    })
}

/// How many batches an epoch has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_loader_size(loader: tn_loader, result: *mut i64) -> tn_status {
    barrier("loader_size", &mut || Place::new(result, "result")?.write(handle::get(loader, "loader")?.size()))
}

/// The tensors of the next batch, or none once the epoch has ended. A batch that fails is passed over.
///
/// It may take long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_loader_next(loader: tn_loader, result: *mut tn_tensor_list) -> tn_status {
    barrier("loader_next", &mut || {
        Place::new(result, "result")?.create(handle::get(loader, "loader")?.next_batch()?.unwrap_or_default())
    })
}

/// A second handle to the same loader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tn_loader_retain(loader: tn_loader, result: *mut tn_loader) -> tn_status {
    barrier("loader_retain", &mut || Place::new(result, "result")?.create(handle::get(loader, "loader")?))
}

/// Gives up a handle, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tn_loader_release(loader: tn_loader) -> tn_status {
    barrier("loader_release", &mut || handle::release(loader, "loader"))
}
