//! The state behind random numbers.

use once_cell::sync::Lazy;
use tenon_cpu::random::Source;

/// PyTorch's default, so that a program which never seeds still repeats.
const DEFAULT_SEED: u64 = 67_280_421_310_721;

static PROCESS_WIDE: Lazy<Generator> = Lazy::new(|| Generator::new(DEFAULT_SEED));

/// A source of random numbers: a seed, and a position in the stream that it selects. Clones share one state.
#[derive(Clone, Debug)]
pub struct Generator(Source);

impl Generator {
    /// A generator at the start of the stream of `seed`.
    pub fn new(seed: u64) -> Generator {
        Generator(Source::new(seed, 0))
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
        self.0.state()
    }

    /// Restores a [`state`](Generator::state).
    pub fn set_state(&self, seed: u64, position: u64) {
        self.0.set_state(seed, position);
    }

    /// An independent generator in the same state.
    #[must_use]
    pub fn duplicate(&self) -> Generator {
        let (seed, position) = self.state();
        Generator(Source::new(seed, position))
    }

    /// What a kernel draws from: the state of `generator`, or of the process-wide one.
    pub(crate) fn source(generator: Option<&Generator>) -> Source {
        generator.unwrap_or_else(|| Generator::process_wide()).0.clone()
    }
}
