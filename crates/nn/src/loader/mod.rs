//! Batches of a data set, an epoch at a time.

mod order;
mod prefetch;

use std::sync::Arc;

pub use order::Batching;
use order::Epoch;
use parking_lot::Mutex;
use prefetch::Prefetcher;
use tenon_core::{Result, ensure};
use tenon_engine::Tensor;
use tenon_engine::context::no_grad;
use tenon_engine::plan::notice;

const MOST_AHEAD: i64 = 1024;

/// From the indices of some samples to their batch.
type Fetch = Arc<dyn Fn(&[i64]) -> Result<Vec<Tensor>> + Send + Sync>;

/// Gives the batches of one epoch after another. The order depends only on the seed and the epoch's number.
pub struct Loader {
    fetch: Fetch,
    /// It is never held while a batch is fetched or waited for.
    state: Mutex<State>,
}

struct State {
    epoch: Epoch,
    /// How many of its batches have been given out.
    taken: i64,
    ahead: i64,
    prefetcher: Option<Prefetcher>,
}

impl Loader {
    /// Batches of `count` samples. `fetch` gets an i64 vector of indices, and gives the tensors of those samples.
    pub fn new(
        count: i64,
        batching: Batching,
        fetch: impl Fn(&Tensor) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Result<Loader> {
        let fetch = move |indices: &[i64]| {
            let batch = no_grad(|| fetch(&Tensor::from_slice(indices, &[indices.len() as i64])?))?;
            ensure!(!batch.is_empty(), Callback, "the data set gave no tensor for a batch");
            Ok(batch)
        };
        let state = State { epoch: Epoch::first(count, batching)?, taken: 0, ahead: 0, prefetcher: None };
        Ok(Loader { fetch: Arc::new(fetch), state: Mutex::new(state) })
    }

    /// Batches of `tensors`, whose first dimensions count the samples.
    pub fn of_tensors(tensors: &[Tensor], batching: Batching) -> Result<Loader> {
        ensure!(!tensors.is_empty(), Argument, "there are no tensors");
        let count = tensors[0].size(0)?;
        let are_alike = tensors.iter().all(|tensor| tensor.sizes().first() == Some(&count));
        ensure!(are_alike, Shape, "{tensors:?} differ in their numbers of samples");
        let tensors = tensors.to_vec();
        Loader::new(count, batching, move |indices| {
            tensors.iter().map(|tensor| tensor.index_select(0, &indices.to_device(tensor.device())?)).collect()
        })
    }

    /// Keeps only the part of each epoch that belongs to `rank` of `ranks`, and starts the epoch again.
    ///
    /// All ranks get equally many samples: the first few are repeated, or with `drop_last` the last few left out.
    pub fn shard(&self, rank: i64, ranks: i64) -> Result<()> {
        ensure!((0..ranks).contains(&rank), Argument, "there is no rank {rank} among {ranks}");
        self.restart(|epoch| epoch.shard(rank, ranks));
        Ok(())
    }

    /// Fetches up to this many `batches` ahead, on a thread of its own. 0 fetches each on the thread that asks for it.
    pub fn prefetch(&self, batches: i64) -> Result<()> {
        ensure!(batches >= 0, Argument, "the number of batches, {batches}, is negative");
        ensure!(batches <= MOST_AHEAD, Limit, "over the limit of {MOST_AHEAD} batches ahead");
        let mut state = self.state.lock();
        state.ahead = batches;
        let stopped = state.prefetcher.take();
        drop(state);
        drop(stopped);
        Ok(())
    }

    /// Goes to the start of the epoch with this number. A new loader is at that of 0.
    pub fn start(&self, epoch: u64) {
        self.restart(|own| own.turn_to(epoch));
    }

    fn restart(&self, change: impl FnOnce(&mut Epoch)) {
        notice::cannot_replay("it uses a loader");
        let mut state = self.state.lock();
        change(&mut state.epoch);
        state.taken = 0;
        let stopped = state.prefetcher.take();
        drop(state);
        drop(stopped);
    }

    /// How many batches an epoch has.
    pub fn size(&self) -> i64 {
        self.state.lock().epoch.batch_count()
    }

    /// The next batch, or `None` once the epoch has ended. A batch that fails is passed over.
    pub fn next_batch(&self) -> Result<Option<Vec<Tensor>>> {
        notice::cannot_replay("it uses a loader");
        let mut guard = self.state.lock();
        let State { epoch, taken, ahead, prefetcher } = &mut *guard;
        if *taken == epoch.batch_count() {
            return Ok(None);
        }
        let indices = epoch.indices(*taken)?;
        let promised =
            if *ahead > 0 { Prefetcher::take(prefetcher, &self.fetch, epoch, *taken, *ahead)? } else { None };
        *taken += 1;
        drop(guard);
        // A promise is broken if another thread has started the loader again.
        promised.and_then(|promise| promise.recv().ok()).unwrap_or_else(|| (self.fetch)(&indices)).map(Some)
    }

    /// The batches of the epoch with this number.
    pub fn epoch(&self, number: u64) -> impl Iterator<Item = Result<Vec<Tensor>>> {
        self.start(number);
        (0..self.size()).map_while(|_| self.next_batch().transpose())
    }
}
