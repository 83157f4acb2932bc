//! One traced call.

use std::time::{Duration, Instant};

use tenon_core::{Result, bail};

use super::summary::Summary;
use super::{Path, with_tracer};
use crate::Tensor;
use crate::context::{self, Restore};

/// A call in progress.
pub(crate) struct Span {
    event: Event,
    needs_values: bool,
    /// What an operator without results has written to.
    first_input: Option<Tensor>,
    quiet: Restore,
}

/// A finished call.
pub(super) struct Event {
    pub name: &'static str,
    pub is_backward: bool,
    pub path: Path,
    pub inputs: Vec<String>,
    pub results: Vec<Summary>,
    pub start: Instant,
    pub duration: Duration,
}

/// Where in a trace a graph's node was recorded.
pub(crate) struct Place {
    path: Path,
    operator: Option<&'static str>,
}

impl Place {
    #[cold]
    pub fn current() -> Box<Place> {
        Box::new(Place { path: Path::current(), operator: context::modes().traced_operator })
    }
}

type Inputs<'a, 't> = &'a mut dyn Iterator<Item = &'t Tensor>;

impl Span {
    #[cold]
    pub fn forward(name: &'static str, inputs: Inputs<'_, '_>) -> Option<Box<Span>> {
        Span::begin(name, false, None, inputs)
    }

    /// A step back through the operator `name`, whose `place` is known if a trace was running then too.
    #[cold]
    pub fn backward(name: &'static str, place: Option<&Place>, grads: Inputs<'_, '_>) -> Option<Box<Span>> {
        Span::begin(place.and_then(|place| place.operator).unwrap_or(name), true, place.map(|place| &place.path), grads)
    }

    fn begin(name: &'static str, is_backward: bool, path: Option<&Path>, inputs: Inputs<'_, '_>) -> Option<Box<Span>> {
        if context::modes().in_traced_call {
            return None;
        }
        let needs_values = with_tracer(|tracer| Ok(tracer.as_ref().map(|tracer| tracer.needs_values()))).ok()??;
        let mut inputs = inputs.peekable();
        let first_input = inputs.peek().filter(|_| name.ends_with('_') && !is_backward).map(|&input| input.clone());
        let inputs = inputs.map(|input| format!("{input:?}")).collect();
        let path = path.cloned().unwrap_or_else(Path::current);
        let results = Vec::new();
        let start = Instant::now();
        let duration = Duration::ZERO;
        let event = Event { name, is_backward, path, inputs, results, start, duration };
        let quiet = context::change_modes(|modes| (modes.in_traced_call, modes.traced_operator) = (true, Some(name)));
        Some(Box::new(Span { event, needs_values, first_input, quiet }))
    }

    #[cold]
    pub fn finish(self, results: &[Tensor]) -> Result<()> {
        let Span { mut event, needs_values, first_input, quiet } = self;
        let results = if results.is_empty() { first_input.as_slice() } else { results };
        results.iter().try_for_each(|result| tenon_cuda::synchronize(result.device()))?;
        event.duration = event.start.elapsed();
        // These leave their elements unspecified.
        let needs_values = needs_values && !event.name.starts_with("empty") && event.name != "resize_";
        event.results = results.iter().map(|result| Summary::of(result, needs_values)).collect();
        drop(quiet);
        let stops_at_nan = with_tracer(|tracer| Ok(tracer.as_mut().is_some_and(|tracer| tracer.record(&event))))?;
        if stops_at_nan && let Some(fault) = event.results.iter().find_map(Summary::fault) {
            let title = event.title();
            let inputs = event.inputs.join(", ");
            let place = event.path.names().into_iter().chain([&*title]).collect::<Vec<_>>().join(" > ");
            bail!(Numeric, "{place} gave {fault}, from ({inputs})");
        }
        Ok(())
    }
}

impl Event {
    pub fn title(&self) -> String {
        format!("{}{}", self.name, if self.is_backward { " backward" } else { "" })
    }
}
