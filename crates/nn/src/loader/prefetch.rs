//! The thread that fetches batches before they are asked for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use tenon_core::Result;
use tenon_cpu::parallel::with_signals_blocked;
use tenon_engine::Tensor;

use super::Fetch;
use super::order::Epoch;

/// The host's code runs on it, and may expect as much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

type Promise = Receiver<Result<Vec<Tensor>>>;
type Request = (Vec<i64>, Sender<Result<Vec<Tensor>>>);

/// Dropping it waits for the batch that is being fetched, so that the host may then free its data set.
pub(super) struct Prefetcher {
    /// For the next batches, in order.
    promises: VecDeque<Promise>,
    worker: Option<(Sender<Request>, JoinHandle<()>)>,
    is_cancelled: Arc<AtomicBool>,
    /// The thread does not come along to the child of a `fork`.
    process: u32,
}

impl Prefetcher {
    /// The promise of the batch `next`, with `ahead` more under way. `None` if the system has no thread to give.
    pub fn take(
        own: &mut Option<Prefetcher>,
        fetch: &Fetch,
        epoch: &mut Epoch,
        next: i64,
        ahead: i64,
    ) -> Result<Option<Promise>> {
        if own.as_ref().is_none_or(|prefetcher| prefetcher.process != std::process::id()) {
            *own = Prefetcher::start(fetch.clone());
        }
        let Some(Prefetcher { promises, worker: Some((requests, _)), .. }) = own else { return Ok(None) };
        for batch in next + promises.len() as i64..epoch.batch_count().min(next + 1 + ahead) {
            let (answer, promise) = channel();
            // If the thread has panicked, the promise is broken, and whoever waits fetches the batch itself.
            _ = requests.send((epoch.indices(batch)?, answer));
            promises.push_back(promise);
        }
        Ok(promises.pop_front())
    }

    fn start(fetch: Fetch) -> Option<Prefetcher> {
        let (requests, inbox) = channel::<Request>();
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let should_end = is_cancelled.clone();
        let work = move || {
            for (indices, answer) in inbox.iter().take_while(|_| !should_end.load(Relaxed)) {
                _ = answer.send(fetch(&indices));
            }
        };
        let builder = thread::Builder::new().name("tenon-loader".into()).stack_size(STACK_BYTES);
        let thread = with_signals_blocked(|| builder.spawn(work)).ok()?;
        let process = std::process::id();
        Some(Prefetcher { promises: VecDeque::new(), worker: Some((requests, thread)), is_cancelled, process })
    }
}

impl Drop for Prefetcher {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Relaxed);
        let Some((requests, thread)) = self.worker.take() else { return };
        if self.process != std::process::id() {
            // The parent's thread may have held their locks.
            return std::mem::forget((requests, thread, std::mem::take(&mut self.promises)));
        }
        drop(requests);
        if thread.thread().id() != thread::current().id() {
            _ = thread.join();
        }
    }
}
