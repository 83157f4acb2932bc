//! Turning calls into lines of text. Nothing is held but a profile's totals.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::json;
use tenon_core::Result;
use tenon_macros::mode;

use super::span::Event;
use super::{Path, Sink, file};

/// What a trace writes.
#[mode]
pub enum Report {
    /// A line for each call, under the names of its contexts.
    Tree,
    /// At the end, a table of calls, time and bytes by operator.
    Profile,
    /// JSON for Perfetto or `chrome://tracing`.
    Chrome,
    /// Nothing, for a trace that only stops at a NaN.
    Nothing,
}

pub(super) struct Tracer {
    report: Report,
    stop_at_nan: bool,
    sink: Sink,
    /// The process that writes to the sink, and the file that was asked for, if a child can have one beside it.
    process: u32,
    file: Option<PathBuf>,
    /// The sink's first failure, after which it is left alone.
    outcome: Result<()>,
    start: Instant,
    /// The contexts of the latest line of a tree.
    shown: Path,
    totals: HashMap<String, Total>,
}

#[derive(Default)]
struct Total {
    calls: u64,
    time: Duration,
    bytes: usize,
}

fn thread_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|&number| number)
}

impl Tracer {
    pub fn new(report: Report, stop_at_nan: bool, sink: Sink) -> Tracer {
        let (shown, totals, file) = Default::default();
        let process = process::id();
        let start = Instant::now();
        let mut tracer = Tracer { report, stop_at_nan, sink, process, file, outcome: Ok(()), start, shown, totals };
        if report == Report::Chrome {
            let name = json!({"ph": "M", "name": "process_name", "pid": process, "args": {"name": "Tenon"}});
            tracer.write(format!("[{name}"));
        }
        tracer
    }

    pub fn to_file(report: Report, stop_at_nan: bool, path: Option<&std::path::Path>) -> Result<Tracer> {
        let sink = file::sink_with_last_line(path, if report == Report::Chrome { "]\n" } else { "" })?;
        let file = path.filter(|path| file::is_own_file(path)).and_then(|path| std::path::absolute(path).ok());
        Ok(Tracer { file, ..Tracer::new(report, stop_at_nan, sink) })
    }

    /// What has been written and counted so far is the parent's.
    fn start_over_in_child(&mut self) {
        (self.process, self.shown, self.totals) = (process::id(), Path::default(), HashMap::new());
        if let Some(path) = self.file.take() {
            match Tracer::to_file(self.report, self.stop_at_nan, Some(&file::name_for_this_process(&path))) {
                Ok(own) => *self = Tracer { file: Some(path), start: self.start, ..own },
                Err(error) => self.outcome = Err(error),
            }
        } else if self.report == Report::Chrome {
            // Two processes cannot write one document to a stream.
            self.report = Report::Nothing;
        }
    }

    pub fn needs_values(&self) -> bool {
        self.stop_at_nan || self.report == Report::Tree
    }

    fn write(&mut self, line: String) {
        if self.outcome.is_ok() {
            self.outcome = (self.sink)(&(line + "\n"));
        }
    }

    /// Tells whether a NaN in the event is a failure.
    pub fn record(&mut self, event: &Event) -> bool {
        if self.process != process::id() {
            self.start_over_in_child();
        }
        match self.report {
            Report::Tree => self.write_branch(event),
            Report::Chrome => self.write_slice(event),
            Report::Profile => {
                let total = self.totals.entry(event.title()).or_default();
                (total.calls, total.time) = (total.calls + 1, total.time + event.duration);
                total.bytes = event.results.iter().fold(total.bytes, |sum, result| sum.saturating_add(result.bytes));
            }
            Report::Nothing => {}
        }
        self.stop_at_nan
    }

    fn write_branch(&mut self, event: &Event) {
        for (depth, name) in event.path.names().into_iter().enumerate().skip(event.path.shared_depth(&self.shown)) {
            // A name cannot start a line of its own, or steer a terminal.
            let tame = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
            self.write(format!("{}{}", "│ ".repeat(depth), String::from_iter(name.chars().map(tame))));
        }
        self.shown = event.path.clone();
        let indent = "│ ".repeat(event.path.depth());
        let inputs = event.inputs.join(", ");
        let results = Vec::from_iter(event.results.iter().map(ToString::to_string)).join("; ");
        self.write(format!("{indent}{}({inputs}) -> {results} {:.1?}", event.title(), event.duration));
    }

    fn write_slice(&mut self, event: &Event) {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let results = Vec::from_iter(event.results.iter().map(|result| &result.shape));
        let slice = json!({
            "ph": "X", "name": event.title(), "cat": if event.is_backward { "backward" } else { "forward" },
            "pid": self.process, "tid": thread_number(),
            "ts": microseconds(event.start.saturating_duration_since(self.start)), "dur": microseconds(event.duration),
            "args": {"contexts": event.path.names(), "inputs": event.inputs, "results": results},
        });
        self.write(format!(",{slice}"));
    }

    fn write_profile(&mut self) {
        let mut rows = Vec::from_iter(std::mem::take(&mut self.totals));
        rows.sort_by(|a, b| b.1.time.cmp(&a.1.time).then_with(|| a.0.cmp(&b.0)));
        let whole: f64 = rows.iter().map(|(_, total)| total.time.as_secs_f64()).sum();
        self.write(format!(
            "{:<44}{:>10}{:>12}{:>8}{:>12}{:>16}",
            "operator", "calls", "total ms", "share", "mean µs", "result bytes"
        ));
        for (name, Total { calls, time, bytes }) in rows {
            let seconds = time.as_secs_f64();
            let total = 1e3 * seconds;
            let share = 100.0 * seconds / whole;
            let mean = 1e6 * seconds / calls as f64;
            self.write(format!("{name:<44}{calls:>10}{total:>12.3}{share:>7.1}%{mean:>12.1}{bytes:>16}"));
        }
    }

    pub fn finish(mut self) -> Result<()> {
        match self.report {
            // A child that has made no call has nothing to report.
            _ if self.process != process::id() => {}
            Report::Profile => self.write_profile(),
            Report::Chrome => self.write("]".to_owned()),
            Report::Tree | Report::Nothing => {}
        }
        self.outcome
    }
}
