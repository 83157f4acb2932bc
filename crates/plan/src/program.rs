//! Steps over buffers.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tenon_core::{Access, DType, Device, Kernel, Layout, Storage};

use crate::prepared::Preparation;

/// A position in [`Program::buffers`].
pub type BufferId = usize;

#[derive(Clone, Default)]
pub struct Program {
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
    /// What each run is handed, in order.
    pub given: Vec<BufferId>,
    /// What each run hands back, in order. They are distinct, and the program makes them.
    pub results: Vec<BufferId>,
}

#[derive(Clone)]
pub struct Buffer {
    pub bytes: usize,
    pub device: Device,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    /// The caller's, who sees every write to it. One that `is_lasting` is likely to be the same in the next run.
    Given { is_lasting: bool },
    /// Allocated by each run.
    Made,
    /// Nothing but programs can reach it, and none writes to it.
    Constant(Storage),
    /// Made from a given buffer, and again only when that has changed.
    Prepared(Arc<Preparation>),
}

/// Elements of a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub buffer: BufferId,
    pub dtype: DType,
    pub layout: Layout,
}

/// One launch of a kernel.
#[derive(Clone)]
pub struct Step {
    pub kernel: Arc<dyn Kernel>,
    pub inputs: Vec<Option<View>>,
    pub outputs: Vec<View>,
    /// Whether the kernel also reads its outputs, or leaves some of their elements as they were.
    pub updates: bool,
    /// The recorded launches that this step does the work of. There is at least one.
    pub origins: SmallVec<[Origin; 1]>,
}

/// Where a launch came from, in the user's terms.
#[derive(Clone, PartialEq, Eq)]
pub struct Origin {
    /// How many launches were recorded before it.
    pub position: usize,
    pub operator: &'static str,
    pub is_backward: bool,
    /// The open trace contexts, from the outermost inwards.
    pub contexts: Option<Arc<str>>,
}

impl Program {
    pub fn add_buffer(&mut self, bytes: usize, device: Device, source: Source) -> BufferId {
        self.buffers.push(Buffer { bytes, device, source });
        self.buffers.len() - 1
    }

    /// The position of `buffer` among the results, to which it is added if need be.
    pub fn add_result(&mut self, buffer: BufferId) -> usize {
        self.results.iter().position(|&result| result == buffer).unwrap_or_else(|| {
            self.results.push(buffer);
            self.results.len() - 1
        })
    }

    /// For a program whose given buffers will all be others, or changed, in its next run.
    pub fn forget_what_lasts(&mut self) {
        self.given.iter().for_each(|&buffer| self.buffers[buffer].source = Source::Given { is_lasting: false });
    }

    /// All of a new buffer, in row-major order. The `sizes` are no larger than some tensor's.
    pub(crate) fn add_temporary(&mut self, sizes: &[i64], dtype: DType, device: Device) -> View {
        let layout = Layout::contiguous(sizes).expect("a tensor had at least as many elements");
        View { buffer: self.add_buffer(layout.numel() as usize * dtype.size(), device, Source::Made), dtype, layout }
    }

    /// Where a step runs: on the GPU that it writes to, or else that it reads from.
    pub(crate) fn device_of(&self, step: &Step) -> Device {
        let views = step.outputs.iter().chain(step.inputs.iter().flatten());
        views.map(|view| self.buffers[view.buffer].device).find(|&device| device != Device::Cpu).unwrap_or_default()
    }

    /// The first GPU that a step runs on, or else the CPU.
    pub(crate) fn device(&self) -> Device {
        self.steps.iter().map(|step| self.device_of(step)).find(|&device| device != Device::Cpu).unwrap_or_default()
    }

    pub(crate) fn is_made(&self, buffer: BufferId) -> bool {
        matches!(self.buffers[buffer].source, Source::Made)
    }

    /// Whether `output`, which like every output does not overlap itself, is all of its buffer.
    pub(crate) fn is_whole(&self, output: &View) -> bool {
        output.layout.numel() as usize * output.dtype.size() == self.buffers[output.buffer].bytes
    }

    /// Whether a step writes to one of the caller's buffers.
    pub fn writes_given(&self) -> bool {
        self.steps.iter().flat_map(|step| &step.outputs).any(|output| !self.is_made(output.buffer))
    }
}

impl View {
    /// From the lowest byte to just past the highest.
    pub fn bytes(&self) -> Range<usize> {
        let extent = self.layout.extent().expect("a view lies within its buffer");
        extent.start as usize * self.dtype.size()..extent.end as usize * self.dtype.size()
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> View {
        View { buffer: self.buffer, dtype: self.dtype, layout }
    }
}

impl Step {
    /// Another launch that does part of this one's work.
    pub(crate) fn part(
        &self,
        kernel: impl Kernel,
        inputs: impl IntoIterator<Item = impl Into<Option<View>>>,
        output: View,
    ) -> Step {
        Step {
            kernel: Arc::new(kernel),
            inputs: inputs.into_iter().map(Into::into).collect(),
            outputs: vec![output],
            updates: false,
            origins: self.origins.clone(),
        }
    }

    /// As [`tenon_core::Inputs::named`].
    pub(crate) fn named<const N: usize, const M: usize>(&self) -> ([&View; N], [Option<&View>; M]) {
        (std::array::from_fn(|index| self.input(index)), std::array::from_fn(|index| self.optional_input(N + index)))
    }

    /// An input that is always present.
    pub(crate) fn input(&self, index: usize) -> &View {
        self.inputs[index].as_ref().expect("the operator always gives this input")
    }

    pub(crate) fn optional_input(&self, index: usize) -> Option<&View> {
        self.inputs.get(index)?.as_ref()
    }

    /// What the kernel's results depend on.
    pub fn reads(&self) -> impl Iterator<Item = &View> {
        self.inputs.iter().flatten().chain(self.outputs.iter().filter(|_| self.updates))
    }

    pub fn accesses(&self) -> impl Iterator<Item = (&View, Access)> {
        let inputs = self.inputs.iter().flatten().map(|input| (input, Access::Read));
        inputs.chain(self.outputs.iter().map(|output| (output, Access::Write)))
    }

    pub fn views_mut(&mut self) -> impl Iterator<Item = &mut View> {
        self.inputs.iter_mut().flatten().chain(&mut self.outputs)
    }

    /// Points each view at the buffer that `names` has for its own.
    pub(crate) fn rename(&mut self, names: &[BufferId]) {
        self.views_mut().for_each(|view| view.buffer = names[view.buffer]);
    }
}
