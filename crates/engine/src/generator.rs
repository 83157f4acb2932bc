//! The state behind random numbers.

use std::sync::Arc;

use once_cell::sync::Lazy;
use parking_lot::Mutex;

/// PyTorch's default, so that a program which never seeds still repeats.
const DEFAULT_SEED: u64 = 67_280_421_310_721;

static PROCESS_WIDE: Lazy<Generator> = Lazy::new(|| Generator::new(DEFAULT_SEED));

/// A source of random numbers: a seed, and a position in the stream that it selects. Clones share one state.
#[derive(Clone, Debug)]
pub struct Generator(Arc<Mutex<(u64, u64)>>);

impl Generator {
    /// A generator at the start of the stream of `seed`.
    pub fn new(seed: u64) -> Generator {
        Generator(Arc::new(Mutex::new((seed, 0))))
    }

    /// The generator that operators use when they are given none.
    pub fn process_wide() -> &'static Generator {
        &PROCESS_WIDE
    }

    /// Moves to the start of the stream of `seed`.
    pub fn seed(&self, seed: u64) {
        self.set_state(seed, 0);
    }

    /// The seed, and how far along its stream the generator is.
    pub fn state(&self) -> (u64, u64) {
        *self.0.lock()
    }

    /// Restores a [`state`](Generator::state).
    pub fn set_state(&self, seed: u64, position: u64) {
        *self.0.lock() = (seed, position);
    }

    /// An independent generator in the same state.
    #[must_use]
    pub fn duplicate(&self) -> Generator {
        Generator(Arc::new(Mutex::new(self.state())))
    }
}
