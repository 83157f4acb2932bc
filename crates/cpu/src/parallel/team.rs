//! The threads behind [`super::ranges`].
//!
//! Rayon owns them, but waking it from a foreign thread costs over 10 µs. So the caller works too, and after a
//! job the helpers spin for a moment in case another follows. The caller never waits for a helper to arrive:
//! a job is finished by whoever is there.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::board::Board;
use super::float_mode::FloatMode;
use super::processors::Processors;
use super::{placement, signals, thread_count};

const SPIN_TIME: Duration = Duration::from_millis(1);

/// Held for the length of a job. A second caller, or a nested one, works alone.
static TEAM: Mutex<Option<Team>> = Mutex::new(None);
/// Set in the child of a `fork`, to which the team's threads did not come along.
static FORKED: AtomicBool = AtomicBool::new(false);

/// How many threads a job that started now would get.
pub fn available_threads() -> usize {
    if TEAM.is_locked() { 1 } else { thread_count() }
}

/// Runs `body` for each of `0..tasks`, and returns when all are done.
pub(super) fn run(tasks: usize, body: &(dyn Fn(usize) + Sync)) {
    let Some(mut team) = TEAM.try_lock() else { return (0..tasks).for_each(body) };
    if FORKED.swap(false, Relaxed) {
        std::mem::forget(team.take());
    }
    let helpers = thread_count() - 1;
    match &*team {
        Some(old) if old.pool.current_num_threads() == helpers => {
            let processors = old.processors.union(Processors::allowed_lately());
            if processors != old.processors {
                *team = Team::start(helpers, processors);
            }
        }
        _ => *team = Team::start(helpers, Processors::allowed()),
    }
    match &*team {
        Some(team) => team.run(tasks, body),
        None => (0..tasks).for_each(body),
    }
}

struct Team {
    pool: rayon::ThreadPool,
    processors: Processors,
    shared: Arc<Shared>,
}

/// What the caller and the helpers share.
#[derive(Default)]
struct Shared {
    board: Board,
    jobs_posted: AtomicUsize,
    /// Helpers that are spinning or on their way.
    awake: AtomicUsize,
    callers_processor: AtomicI32,
}

impl Team {
    /// `None` if there is to be no helper, or the system has no threads to give.
    fn start(helpers: usize, processors: Processors) -> Option<Team> {
        extern "C" fn note_fork() {
            FORKED.store(true, Relaxed);
        }
        static WATCH_FORKS: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(note_fork)) });

        if helpers == 0 {
            return None;
        }
        // A thread inherits its state from whichever thread happens to start it.
        let settle = move |_| {
            processors.adopt();
            FloatMode::current().adopt();
        };
        let builder = rayon::ThreadPoolBuilder::new().num_threads(helpers).thread_name(|_| "tenon".into());
        let pool = signals::blocked(|| builder.start_handler(settle).build()).ok()?;
        Some(Team { pool, processors, shared: Arc::default() })
    }

    fn run(&self, tasks: usize, body: &(dyn Fn(usize) + Sync)) {
        let callers_mode = FloatMode::current();
        let in_callers_mode = |task| {
            if FloatMode::current() != callers_mode {
                callers_mode.adopt();
            }
            body(task);
        };
        let invite = || {
            self.shared.callers_processor.store(placement::processor(), Relaxed);
            self.shared.jobs_posted.fetch_add(1, Release);
            for _ in self.shared.awake.load(Relaxed)..self.pool.current_num_threads() {
                self.shared.awake.fetch_add(1, Relaxed);
                let shared = Arc::clone(&self.shared);
                self.pool.spawn(move || shared.help());
            }
        };
        self.shared
            .board
            .run(tasks, &in_callers_mode, invite, |has_emptied| _ = spin_until(has_emptied, Duration::MAX));
    }
}

impl Shared {
    fn help(&self) {
        loop {
            let seen = self.jobs_posted.load(Acquire);
            placement::leave(self.callers_processor.load(Relaxed));
            self.board.visit();
            if !spin_until(|| self.jobs_posted.load(Relaxed) != seen, SPIN_TIME) {
                break;
            }
        }
        self.awake.fetch_sub(1, Relaxed);
    }
}

/// Whether `done` came true within `patience`.
fn spin_until(done: impl Fn() -> bool, patience: Duration) -> bool {
    let mut since = None;
    loop {
        for _ in 0..256 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if since.get_or_insert_with(Instant::now).elapsed() > patience {
            return false;
        }
        // The thread that we wait for may need this processor.
        std::thread::yield_now();
    }
}
