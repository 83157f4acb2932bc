//! The threads behind [`super::ranges`].
//!
//! Rayon owns them, but waking it from a foreign thread costs over 10 µs. So the caller works too, and after a
//! job the helpers spin for a moment in case another follows. The caller never waits for a helper to arrive:
//! a job is finished by whoever is there.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;
use parking_lot::Mutex;
use tenon_core::{Result, ensure};

const MAX_THREADS: usize = 1024;
const SPIN_TIME: Duration = Duration::from_millis(1);

static THREAD_COUNT: Lazy<AtomicUsize> = Lazy::new(|| {
    let asked = std::env::var("TENON_NUM_THREADS").ok().and_then(|text| text.trim().parse().ok());
    let processors = || std::thread::available_parallelism().map_or(1, usize::from);
    AtomicUsize::new(asked.filter(|&count| count > 0).unwrap_or_else(processors).min(MAX_THREADS))
});

/// Held for the length of a job. A second caller, or a nested one, works alone.
static TEAM: Mutex<Option<Team>> = Mutex::new(None);
/// Set in the child of a `fork`, to which the team's threads did not come along.
static FORKED: AtomicBool = AtomicBool::new(false);

/// The most threads that one call uses, the caller's included.
pub fn thread_count() -> usize {
    THREAD_COUNT.load(Relaxed)
}

/// Sets the most threads that one call uses, the caller's included.
pub fn set_thread_count(count: i64) -> Result<()> {
    ensure!(count > 0, Argument, "the thread count must be positive, not {count}");
    ensure!(count <= MAX_THREADS as i64, Limit, "{count} threads are over the limit of {MAX_THREADS}");
    THREAD_COUNT.store(count as usize, Relaxed);
    Ok(())
}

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
    if team.as_ref().is_none_or(|team| team.pool.current_num_threads() != helpers) {
        *team = Team::start(helpers);
    }
    match &*team {
        Some(team) => team.run(&Job { body, unclaimed: AtomicU64::new(tasks as u64), panic: Mutex::new(None) }),
        None => (0..tasks).for_each(body),
    }
}

struct Team {
    pool: rayon::ThreadPool,
    board: Arc<Board>,
}

/// Where the caller posts a job and the helpers look for one.
#[derive(Default)]
struct Board {
    job: AtomicPtr<Job<'static>>,
    jobs_posted: AtomicUsize,
    /// Helpers that may be looking at `job`.
    visitors: AtomicUsize,
    /// Helpers that are spinning or on their way.
    awake: AtomicUsize,
}

struct Job<'a> {
    body: &'a (dyn Fn(usize) + Sync),
    /// A range of tasks, as `start << 32 | end`. The caller takes from the start and helpers from the end, so
    /// that from one job to the next each tends to get the data that is in its cache.
    unclaimed: AtomicU64,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Team {
    /// `None` if there is to be no helper, or the system has no threads to give.
    fn start(helpers: usize) -> Option<Team> {
        extern "C" fn note_fork() {
            FORKED.store(true, Relaxed);
        }
        static WATCH_FORKS: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(note_fork)) });

        let builder = rayon::ThreadPoolBuilder::new().num_threads(helpers).thread_name(|_| "tenon".into());
        Some(Team { pool: (helpers > 0).then(|| builder.build().ok())??, board: Arc::default() })
    }

    fn run(&self, job: &Job<'_>) {
        let board = &self.board;
        board.job.store(std::ptr::from_ref(job).cast_mut().cast(), SeqCst);
        board.jobs_posted.fetch_add(1, Release);
        for _ in board.awake.load(Relaxed)..self.pool.current_num_threads() {
            board.awake.fetch_add(1, Relaxed);
            let board = Arc::clone(board);
            self.pool.spawn(move || board.help());
        }
        job.work(End::Start);
        board.job.store(std::ptr::null_mut(), SeqCst);
        spin_until(|| board.visitors.load(SeqCst) == 0, Duration::MAX);
        if let Some(payload) = job.panic.lock().take() {
            resume_unwind(payload);
        }
    }
}

impl Board {
    fn help(&self) {
        loop {
            let seen = self.jobs_posted.load(Acquire);
            self.visitors.fetch_add(1, SeqCst);
            // SAFETY: a caller takes its job down and waits for the visitors to leave before the job dies.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                job.work(End::Finish);
            }
            self.visitors.fetch_sub(1, SeqCst);
            if !spin_until(|| self.jobs_posted.load(Relaxed) != seen, SPIN_TIME) {
                break;
            }
        }
        self.awake.fetch_sub(1, Relaxed);
    }
}

#[derive(Clone, Copy)]
enum End {
    Start,
    Finish,
}

impl Job<'_> {
    fn work(&self, from: End) {
        while let Some(task) = self.claim(from) {
            if let Err(payload) = catch_unwind(AssertUnwindSafe(|| (self.body)(task))) {
                *self.panic.lock() = Some(payload);
            }
        }
    }

    fn claim(&self, from: End) -> Option<usize> {
        let ends = |range: u64| ((range >> 32) as usize, range as u32 as usize);
        let shrink = |range: u64| match from {
            _ if ends(range).0 == ends(range).1 => None,
            End::Start => Some(range + (1 << 32)),
            End::Finish => Some(range - 1),
        };
        let (start, end) = ends(self.unclaimed.fetch_update(Relaxed, Relaxed, shrink).ok()?);
        Some(match from {
            End::Start => start,
            End::Finish => end - 1,
        })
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
