//! Consecutive nodes that one plan can stand for.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tenon_core::Result;
use tenon_engine::Tensor;
use tenon_engine::plan::{self, Compiled, notice};

use super::Program;
use super::frame::Frame;
use super::node::Slot;
use super::outline::{Outline, put_together, take_apart};

/// How many kinds of input a stretch remembers, with or without a plan.
const MOST_SIGHTINGS: usize = 32;

pub(super) struct Stretch {
    span: Arc<Span>,
    /// The latest comes first.
    sightings: Mutex<Vec<Sighting>>,
}

struct Span {
    program: Arc<Program>,
    nodes: Range<usize>,
    /// What the nodes read of earlier ones.
    inputs: Vec<Slot>,
    /// Those of the inputs that no later node reads.
    last_uses: Vec<Slot>,
    /// What the nodes leave for later ones.
    outputs: Vec<Slot>,
}

struct Sighting {
    inputs: Vec<Outline>,
    plan: Option<Arc<Plan>>,
}

struct Plan {
    compiled: Compiled,
    outputs: Vec<Outline>,
}

/// What a run of a span's body showed.
struct Findings {
    outputs: Vec<Outline>,
    was_recorded: bool,
    /// The nodes that read elements on the host.
    readers: Vec<usize>,
}

enum Acquaintance {
    New,
    Seen,
    Planned(Arc<Plan>),
}

impl Stretch {
    pub fn new(program: &Arc<Program>, nodes: Range<usize>) -> Stretch {
        let (mut inputs, mut outputs, mut last_uses) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for node in &program.nodes[nodes.clone()] {
            for input in &node.inputs {
                input.for_each_slot(&mut |slot| inputs.extend((!outputs.contains(&slot)).then_some(slot)));
            }
            outputs.extend(node.outputs.clone());
            last_uses.extend(node.last_uses.iter().filter(|&slot| !outputs.remove(slot)));
        }
        let (inputs, outputs) = (Vec::from_iter(inputs), Vec::from_iter(outputs));
        let span = Span { program: program.clone(), nodes, inputs, last_uses, outputs };
        Stretch { span: Arc::new(span), sightings: Mutex::default() }
    }

    pub fn nodes(&self) -> Range<usize> {
        self.span.nodes.clone()
    }

    /// Gives the nodes that it has found to read elements on the host.
    pub fn run(&self, frame: &mut Frame<'_>) -> Result<Vec<usize>> {
        let mut arguments = Vec::new();
        let inputs = take_apart(&frame.get(&self.span.inputs), &mut arguments);
        match self.recall(&inputs) {
            // Sizes that never come again, such as those of a decoder's growing cache, are not worth a plan.
            Acquaintance::New => {
                drop(arguments);
                self.span.program.nodes[self.nodes()].iter().try_for_each(|node| frame.run(node))?;
            }
            Acquaintance::Seen => return self.record(frame, inputs, &arguments),
            Acquaintance::Planned(plan) => self.finish(frame, &plan.outputs, plan.compiled.call(&arguments)?),
        }
        Ok(Vec::new())
    }

    fn record(&self, frame: &mut Frame<'_>, inputs: Vec<Outline>, arguments: &[Tensor]) -> Result<Vec<usize>> {
        let findings = Arc::new(OnceLock::new());
        let span = self.span.clone();
        let outlines = inputs.clone();
        let found = findings.clone();
        let compiled = plan::compile(move |arguments: &[Tensor]| span.run(&outlines, arguments, &found));
        let results = compiled.call(arguments)?;
        let Findings { outputs, was_recorded, readers } = findings.get().expect("a first call runs the body");
        self.finish(frame, outputs, results);
        // Otherwise the outlines of the outputs may depend on the elements of the inputs.
        if *was_recorded
            && readers.is_empty()
            && let Some(sighting) = self.sightings.lock().iter_mut().find(|sighting| sighting.inputs == inputs)
        {
            sighting.plan.get_or_insert(Arc::new(Plan { compiled, outputs: outputs.clone() }));
        }
        Ok(readers.clone())
    }

    fn finish(&self, frame: &mut Frame<'_>, outlines: &[Outline], results: Vec<Tensor>) {
        frame.release(&self.span.last_uses);
        frame.set(&self.span.outputs, put_together(outlines, &mut results.into_iter()));
    }

    fn recall(&self, inputs: &[Outline]) -> Acquaintance {
        let mut sightings = self.sightings.lock();
        if let Some(known) = sightings.iter().position(|sighting| sighting.inputs == inputs) {
            sightings[..=known].rotate_right(1);
            return sightings[0].plan.clone().map_or(Acquaintance::Seen, Acquaintance::Planned);
        }
        if sightings.len() == MOST_SIGHTINGS {
            // A run of new sizes should not cost every plan.
            let mut older_half = MOST_SIGHTINGS / 2..MOST_SIGHTINGS;
            let without_plan = older_half.rfind(|&position| sightings[position].plan.is_none());
            sightings.remove(without_plan.unwrap_or(MOST_SIGHTINGS - 1));
        }
        sightings.insert(0, Sighting { inputs: inputs.to_vec(), plan: None });
        Acquaintance::New
    }

    pub fn plans(&self) -> Vec<Compiled> {
        let sightings = self.sightings.lock();
        sightings.iter().filter_map(|sighting| Some(sighting.plan.as_ref()?.compiled.clone())).collect()
    }
}

impl Span {
    /// The nodes as a function of tensors.
    fn run(&self, inputs: &[Outline], arguments: &[Tensor], findings: &OnceLock<Findings>) -> Result<Vec<Tensor>> {
        let values = put_together(inputs, &mut arguments.iter().cloned());
        let mut frame = Frame::new(&self.program, &self.inputs, values);
        let mut readers = Vec::new();
        for index in self.nodes.clone() {
            let reads_before = notice::host_reads();
            frame.run(&self.program.nodes[index])?;
            if notice::host_reads() > reads_before {
                readers.push(index);
            }
        }
        let mut results = Vec::new();
        let outputs = take_apart(&frame.get(&self.outputs), &mut results);
        findings.get_or_init(|| Findings { outputs, was_recorded: notice::is_recording(), readers });
        Ok(results)
    }
}
