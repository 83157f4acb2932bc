//! What a twin is given to work with.

use tenon_core::{DType, Kernel, Layout, Result, Storage, Strided};

use crate::Operand;
use crate::runtime::{self, Argument, Compiled, Gpu, Parameter, Source, Words};

/// A kernel's work on a GPU.
pub(crate) trait Twin: Kernel {
    /// Whether an input that is one element of the host's is left there, to be passed by value.
    const TAKES_HOST_NUMBERS: bool = false;

    /// The operands are those that [`Kernel::run`] would get. Any of them may be empty.
    fn launch(&self, job: &Job<'_>) -> Result<Outcome>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Outcome {
    Launched,
    /// The host is to run the kernel: the twin lacks this case, or has met a value that the kernel will refuse in its
    /// own words. The twin has changed neither an output that is updated nor the kernel's state.
    Declined,
}

pub(crate) struct Job<'a> {
    pub gpu: &'static Gpu,
    pub inputs: &'a [Option<Operand<'a>>],
    pub outputs: &'a [Operand<'a>],
}

impl<'a> Job<'a> {
    /// As [`tenon_core::Inputs::named`].
    pub fn named<const N: usize, const M: usize>(&self) -> ([Operand<'a>; N], [Option<Operand<'a>>; M]) {
        (std::array::from_fn(|index| self.input(index)), std::array::from_fn(|index| self.optional(N + index)))
    }

    /// An input that is always present.
    pub fn input(&self, index: usize) -> Operand<'a> {
        self.inputs[index].expect("the operator always gives this input")
    }

    pub fn optional(&self, index: usize) -> Option<Operand<'a>> {
        self.inputs.get(index).copied().flatten()
    }

    /// `let [values, indices] = job.outputs()`.
    pub fn outputs<const N: usize>(&self) -> [Operand<'a>; N] {
        self.outputs.try_into().expect("the operator declares this many outputs")
    }

    /// The `__global__` function `entry` of `source`, with these template parameters.
    pub fn kernel(
        &self,
        source: &'static Source,
        entry: &'static str,
        parameters: &[&dyn Parameter],
    ) -> Result<Compiled> {
        self.gpu.kernel(source, entry, parameters)
    }

    /// Contiguous workspace with unspecified elements. It may be dropped as soon as its last use has been launched.
    pub fn temporary(&self, dtype: DType, sizes: &[i64]) -> Result<Temporary> {
        let layout = Layout::contiguous(sizes)?;
        let storage = runtime::allocate(layout.numel() as usize * dtype.size(), self.gpu.device)?;
        Ok(Temporary { storage, dtype, layout })
    }

    /// Sets a contiguous operand to zero.
    pub fn clear(&self, operand: Operand<'_>) -> Result<()> {
        assert!(operand.is_contiguous());
        self.gpu.clear(operand.address(), operand.span().len())
    }

    /// Runs another kernel as a part of this one, which takes it to update its outputs.
    pub fn run(&self, kernel: &dyn Kernel, inputs: &[Option<Operand<'_>>], outputs: &[Operand<'_>]) -> Result<()> {
        // SAFETY: a twin's operands are the job's, or its temporaries.
        unsafe { crate::run(kernel, inputs, outputs, true) }
    }

    /// Whether what `launch` starts calls `raise` on the flag that it is given. This waits for the GPU.
    pub fn raises(&self, launch: impl FnOnce(&Temporary) -> Result<()>) -> Result<bool> {
        let flag = self.temporary(DType::U32, &[])?;
        self.clear(flag.operand())?;
        launch(&flag)?;
        let mut raised = 0u32;
        // SAFETY: both are one `u32`.
        unsafe { runtime::read(self.gpu.device, (&raw mut raised).cast(), flag.storage.data(), size_of::<u32>()) }?;
        Ok(raised != 0)
    }
}

pub(crate) struct Temporary {
    storage: Storage,
    dtype: DType,
    layout: Layout,
}

impl Temporary {
    pub fn operand(&self) -> Operand<'_> {
        let place = Strided::at(self.storage.data(), self.dtype, &self.layout.sizes, &self.layout.strides);
        Operand { device: self.storage.device(), place }
    }
}

impl Argument for Temporary {
    fn append(&self, words: &mut Words) {
        self.operand().append(words);
    }
}

impl Argument for Operand<'_> {
    fn append(&self, words: &mut Words) {
        words.push(self.address());
    }
}

/// An absent operand is a null pointer.
impl Argument for Option<Operand<'_>> {
    fn append(&self, words: &mut Words) {
        words.push(self.map_or(0, |operand| operand.address()));
    }
}
