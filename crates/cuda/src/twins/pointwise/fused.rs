//! Several pointwise functions and folds of rows as one kernel on a GPU.

use std::fmt;
use std::sync::Arc;

use once_cell::sync::Lazy;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenon_core::{DType, Inputs, Kernel, Output, Result, bail, ensure};
use tenon_cpu::chain::Fold;
use tenon_cpu::pointwise::Map;
use tenon_cpu::strided;

use super::functions::Arm;
pub use super::functions::{Translated, functions};
use super::launch::{Identity, Input, Launch};
use super::map;
use super::number::Number;
use super::program::Program;
pub use super::program::Value;
use crate::Operand;
use crate::job::{Job, Outcome, Twin};

/// The 4 KB that a kernel's parameters may take.
const MOST_WORDS: usize = 512;
/// With more nodes than this, arithmetic takes the time, and lanes would mostly lengthen the compilation.
const LONG_PROGRAM: usize = 64;

/// Inputs are numbered in the order of their loads, and outputs in that of their stores.
#[derive(Clone, Default)]
pub struct Builder {
    program: Program,
    parameters: Vec<Number>,
}

impl Builder {
    pub fn new() -> Builder {
        Builder::default()
    }

    /// The next input.
    pub fn load(&mut self, dtype: DType) -> Value {
        self.program.load(dtype)
    }

    /// The operands are converted as `map` would convert them. The result has the dtype of the function's loop.
    pub fn apply(&mut self, map: &Map, operands: &[Value]) -> Value {
        self.parameters.extend(map::parameters(map, Arm::of(map)));
        self.program.apply(map, operands)
    }

    pub fn convert(&mut self, value: Value, dtype: DType) -> Value {
        self.program.convert(value, dtype)
    }

    /// The fold along the last axis. Its monoid computes in the value's dtype.
    pub fn fold_rows(&mut self, fold: Fold, value: Value) -> Value {
        self.parameters.push(Number::new(fold.divisor.unwrap_or(1).into(), DType::I64));
        self.program.fold_rows(fold.monoid, value)
    }

    /// The next output, in the value's dtype.
    pub fn store(&mut self, value: Value) {
        self.program.store(value, self.program.dtype(value));
    }

    /// Whether the kernel can be launched on operands of this rank, however they lie.
    pub fn fits(&self, rank: usize) -> bool {
        fits(&self.program, rank)
    }

    pub fn finish(self) -> Fused {
        // A launch finds its kernel by a number, which is quicker than by the whole program.
        static SERIALS: Lazy<Mutex<FxHashMap<Arc<Program>, usize>>> = Lazy::new(Mutex::default);
        let program = Arc::new(self.program);
        let mut serials = SERIALS.lock();
        let next = serials.len();
        let serial = *serials.entry(program.clone()).or_insert(next);
        Fused { serial, has_folds: program.has_folds(), program, parameters: self.parameters }
    }
}

fn fits(program: &Program, rank: usize) -> bool {
    Launch::most_words(program, rank) <= MOST_WORDS
}

/// What a [`Builder`] makes.
///
/// Its inputs all have the same sizes, with strides of zero where they are broadcast. An output has those sizes too,
/// or 1 along axes on which its value does not vary. It may lie exactly where an input does.
#[derive(Clone)]
pub struct Fused {
    /// The same for equal programs.
    serial: usize,
    program: Arc<Program>,
    has_folds: bool,
    parameters: Vec<Number>,
}

impl PartialEq for Fused {
    fn eq(&self, other: &Fused) -> bool {
        self.serial == other.serial && self.parameters == other.parameters
    }
}

impl fmt::Debug for Fused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fused {{ nodes: {} }}", self.program.nodes.len())
    }
}

impl Kernel for Fused {
    fn run(&self, _: &Inputs<'_>, _: &mut [Output<'_>]) -> Result<()> {
        bail!(Internal, "{self:?} runs only on a GPU")
    }
}

impl Twin for Fused {
    const TAKES_HOST_NUMBERS: bool = true;

    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        self.check(job)?;
        // Threads would read such an input while another overwrites it, so the result goes elsewhere first.
        let is_contested = |output: &Operand<'_>| {
            let mut inputs = job.inputs.iter().flatten();
            output.numel() < job.input(0).numel() && inputs.any(|input| input.address() == output.address())
        };
        let mut detours = Vec::new();
        for (index, output) in job.outputs.iter().enumerate().filter(|(_, output)| is_contested(output)) {
            detours.push((index, job.temporary(output.dtype(), output.sizes())?));
        }
        let mut outputs = SmallVec::<[Operand<'_>; 8]>::from_slice(job.outputs);
        detours.iter().for_each(|(index, detour)| outputs[*index] = detour.operand());

        let inputs: SmallVec<[Input<'_>; 16]> =
            job.inputs.iter().flatten().map(|&input| Input::new(input, input.dtype())).collect();
        let launch = Launch {
            identity: Identity::Fused { serial: self.serial },
            sizes: job.input(0).sizes(),
            inputs: &inputs,
            outputs: &outputs,
            parameters: &self.parameters,
            has_folds: self.has_folds,
            most_lanes: if self.program.nodes.len() > LONG_PROGRAM { 2 } else { Launch::MOST_LANES },
        };
        launch.start(job.gpu, || Program::clone(&self.program))?;
        for (index, detour) in &detours {
            job.run(&strided::Copy, &[Some(detour.operand())], &[job.outputs[*index]])?;
        }
        Ok(Outcome::Launched)
    }
}

impl Fused {
    /// Operands that are not those of the program would be read or written out of bounds.
    fn check(&self, job: &Job<'_>) -> Result<()> {
        let program = &*self.program;
        let sizes = job.input(0).sizes();
        let inputs = job.inputs.iter().flatten();
        let dtypes = program.inputs.iter().chain(&program.outputs).map(|&value| program.dtype(value));
        let has_dtypes = inputs.clone().chain(job.outputs).map(|operand| operand.dtype()).eq(dtypes);
        ensure!(has_dtypes && job.outputs.len() == program.outputs.len(), Internal, "{self:?} has other operands");
        // Along an empty axis there is no value to keep but a total.
        let may_lack = |axis: usize| sizes[axis] != 0 || self.has_folds && axis + 1 == sizes.len();
        let is_part = |output: &Operand<'_>| {
            let suits = |(axis, &own): (usize, &i64)| own == sizes[axis] || own == 1 && may_lack(axis);
            output.sizes().len() == sizes.len() && output.sizes().iter().enumerate().all(suits)
        };
        let has_sizes = inputs.clone().all(|input| input.sizes() == sizes) && job.outputs.iter().all(is_part);
        ensure!(has_sizes, Internal, "the operands of {self:?} do not all have the sizes {sizes:?}");
        ensure!(fits(program, sizes.len()), Internal, "{self:?} has too many operands for rank {}", sizes.len());
        Ok(())
    }
}
