//! A model's nodes, and how they are run.
//!
//! A graph is cut into stretches, each of which runs node by node when it first sees inputs of some sizes, and as a
//! plan after that. It begins as one stretch. A recording shows which nodes read a tensor's elements on the host, to
//! size a result or to take a branch, and from then on those run between stretches. So no operator has to say so.

mod build;
mod frame;
mod iterations;
mod node;
mod outline;
mod stretch;
mod value;

use std::ops::Range;
use std::sync::Arc;

pub use build::Builder;
use frame::Frame;
pub use iterations::admit;
pub use node::{Action, Arguments, Operand, Results};
use node::{Node, Slot};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use stretch::Stretch;
use tenon_core::{Device, Result, ensure};
use tenon_engine::host;
use tenon_engine::plan::Compiled;
pub use value::{Literal, Value};

/// Fewer nodes have nothing to gain from a plan.
const SHORTEST_STRETCH: usize = 2;

pub struct Graph {
    program: Arc<Program>,
    /// In order. The nodes that none of them covers run one by one.
    stretches: Mutex<Arc<[Arc<Stretch>]>>,
}

#[derive(Default)]
struct Program {
    device: Device,
    inputs: Vec<Slot>,
    nodes: Vec<Node>,
    outputs: Vec<Operand>,
    slot_count: usize,
    /// The storages of the weights and the constants.
    fixed: FxHashSet<usize>,
}

impl Graph {
    fn new(program: Arc<Program>) -> Graph {
        let stretches = stretches_between(&program, 0..program.nodes.len(), &[]);
        Graph { program, stretches: Mutex::new(stretches.into()) }
    }

    pub fn input_count(&self) -> usize {
        self.program.inputs.len()
    }

    pub fn output_count(&self) -> usize {
        self.program.outputs.len()
    }

    pub fn run(&self, inputs: Vec<Value>) -> Result<Vec<Value>> {
        let given = inputs.len();
        let needed = self.input_count();
        ensure!(given == needed, Format, "a graph of {needed} inputs is given {given}");
        let Program { nodes, outputs, .. } = &*self.program;
        let mut frame = Frame::new(&self.program, &self.program.inputs, inputs);
        let stretches = if frame.is_watched { Arc::default() } else { self.stretches.lock().clone() };
        let mut next = 0;
        for stretch in stretches.iter() {
            nodes[next..stretch.nodes().start].iter().try_for_each(|node| frame.run(node))?;
            let readers = stretch.run(&mut frame)?;
            if !readers.is_empty() {
                self.cut(stretch, &readers);
            }
            next = stretch.nodes().end;
        }
        nodes[next..].iter().try_for_each(|node| frame.run(node))?;
        outputs.iter().map(|output| self.handed_out(frame.value_of(output))).collect()
    }

    /// A write to an output must not change the model.
    fn handed_out(&self, value: Value) -> Result<Value> {
        match &value {
            Value::Tensor(tensor) if self.program.fixed.contains(&host::storage_identity(tensor)) => {
                tensor.copied().map(Value::Tensor)
            }
            Value::List(items) => {
                let items = items.iter().map(|item| self.handed_out(item.clone()));
                items.collect::<Result<Vec<_>>>().map(Value::list)
            }
            _ => Ok(value),
        }
    }

    fn cut(&self, whole: &Arc<Stretch>, readers: &[usize]) {
        let mut stretches = self.stretches.lock();
        let parts = |stretch: &Arc<Stretch>| match Arc::ptr_eq(stretch, whole) {
            true => stretches_between(&self.program, whole.nodes(), readers),
            false => vec![stretch.clone()],
        };
        *stretches = stretches.iter().flat_map(parts).collect();
    }

    /// Stretch by stretch.
    pub fn plans(&self) -> Vec<Compiled> {
        self.stretches.lock().iter().flat_map(|stretch| stretch.plans()).collect()
    }
}

fn stretches_between(program: &Arc<Program>, nodes: Range<usize>, readers: &[usize]) -> Vec<Arc<Stretch>> {
    let starts = std::iter::once(nodes.start).chain(readers.iter().map(|reader| reader + 1));
    let ends = readers.iter().copied().chain([nodes.end]);
    let spans = starts.zip(ends).map(|(start, end)| start..end).filter(|span| span.len() >= SHORTEST_STRETCH);
    spans.map(|span| Arc::new(Stretch::new(program, span))).collect()
}
