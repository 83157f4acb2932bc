//! Operators with a kernel of their own.

use smallvec::SmallVec;
use tenon_core::{DType, Device, Kernel, Result, checked_numel};
use tenon_narrow::InSlabs;

use super::computed::{Borrowed, borrow};
use super::launch::{Target, device_of, launch};
use super::write::overlap;
use super::{Call, Computed, Results, packed};
use crate::{Options, Tensor};

/// A kernel and its inputs. By default the kernel sees them contiguous, in their own dtypes.
#[must_use]
pub(crate) struct Primitive<'a, 'k> {
    call: Call<'k>,
    kernel: &'k dyn Kernel,
    inputs: Borrowed<'a>,
    strided: bool,
    widened: bool,
}

impl<'k> Call<'k> {
    /// Begins a primitive. `inputs` are tensors, or options of them.
    #[inline(always)]
    pub fn primitive<'a>(
        self,
        kernel: &'k dyn Kernel,
        inputs: impl IntoIterator<Item = impl Into<Option<&'a Tensor>>>,
    ) -> Primitive<'a, 'k> {
        Primitive { call: self, kernel, inputs: borrow(inputs), strided: false, widened: false }
    }

    /// Runs a kernel that has no inputs into a new contiguous tensor, on the device of `options`.
    pub fn create(self, kernel: &dyn Kernel, sizes: &[i64], dtype: DType, options: Options) -> Result<Tensor> {
        options.check_gradient(dtype)?;
        let output = Tensor::allocate_contiguous(sizes, dtype, options.device)?;
        launch(kernel, &[], Target::New(std::slice::from_ref(&output)))?;
        options.finish(output)
    }
}

impl<'a> Primitive<'a, '_> {
    /// The kernel reads any strides, so no input is copied for it.
    #[inline(always)]
    pub fn strided(self) -> Self {
        Primitive { strided: true, ..self }
    }

    /// The kernel sees f32 where an input or an output is f16 or bf16.
    #[inline]
    pub fn widened(self) -> Self {
        Primitive { widened: true, ..self }
    }

    /// The same, for a kernel that takes halves on the CPU.
    #[inline]
    pub fn widened_on_gpu(self) -> Self {
        Primitive { widened: device_of(&self.inputs) != Device::Cpu, ..self }
    }

    /// The kernel that widens a slab at a time, if this one would have more than that widened.
    #[inline]
    fn in_slabs(&self, output: &[i64]) -> Option<InSlabs> {
        let first = self.inputs.first().copied().flatten().filter(|_| self.widened)?;
        let has_halves = self.inputs.iter().flatten().any(|input| input.dtype().is_half());
        (has_halves && first.device() == Device::Cpu).then_some(())?;
        let largest =
            self.inputs.iter().flatten().map(|input| input.numel()).fold(checked_numel(output).ok()?, i64::max);
        InSlabs::new(self.kernel, first.sizes(), largest)
    }

    /// Runs the kernel into one new contiguous tensor.
    pub fn output(self, sizes: &[i64], dtype: DType) -> Result<Computed<'a, Tensor>> {
        if let Some(kernel) = &self.in_slabs(sizes) {
            return Primitive { kernel, strided: false, widened: false, ..self }.output(sizes, dtype);
        }
        let output = self.allocate(sizes, dtype)?;
        let inputs = &*self.inputs;
        self.launch(inputs, Target::New(std::slice::from_ref(&output)))?;
        let output = if output.dtype() == dtype { output } else { packed(&output, dtype)? };
        Ok(Computed::new(self.call.name, inputs, output))
    }

    /// Runs the kernel into a tuple of new contiguous tensors.
    pub fn outputs<const N: usize, R>(self, shapes: [(&[i64], DType); N]) -> Result<Computed<'a, R>>
    where
        R: Results + From<[Tensor; N]>,
    {
        if let Some(kernel) = &self.in_slabs(shapes[0].0) {
            return Primitive { kernel, strided: false, widened: false, ..self }.outputs(shapes);
        }
        let outputs = shapes.iter().map(|&(sizes, dtype)| self.allocate(sizes, dtype));
        let mut outputs: [Tensor; N] = outputs.collect::<Result<Vec<_>>>()?.try_into().expect("one for each shape");
        self.launch(&self.inputs, Target::New(&outputs))?;
        narrow(&mut outputs, &shapes.map(|(_, dtype)| dtype))?;
        Ok(Computed::new(self.call.name, &self.inputs, outputs.into()))
    }

    /// Runs a kernel that changes part of the first input. It finds that input's elements in its output, and the
    /// input itself absent. In place nothing is copied, so the kernel must refuse before it writes anything.
    pub fn update(self) -> Result<Computed<'a, Tensor>> {
        self.update_where(Tensor::is_contiguous)
    }

    /// Like [`Primitive::update`], for a kernel that writes through any strides.
    pub fn update_strided(self) -> Result<Computed<'a, Tensor>> {
        self.update_where(|_| true)
    }

    fn update_where(self, can_write: fn(&Tensor) -> bool) -> Result<Computed<'a, Tensor>> {
        let original = self.inputs[0].expect("there is a tensor to update");
        let mut others = self.inputs.clone();
        others[0] = None;
        let working = self.working_dtype(original.dtype());
        let in_place = self.call.destination.is_some_and(|destination| destination.is_same(original))
            && can_write(original)
            && working == original.dtype()
            && !others.iter().flatten().any(|other| overlap(other, original));
        let mut outputs = [if in_place { original.clone() } else { packed(original, working)? }];
        match in_place {
            true => self.launch(&others, Target::Updated(&outputs))?,
            false => self.launch(&others, Target::Prefilled(&outputs))?,
        }
        narrow(&mut outputs, &[original.dtype()])?;
        let [output] = outputs;
        Ok(Computed::new(self.call.name, &self.inputs, output))
    }

    fn working_dtype(&self, dtype: DType) -> DType {
        if self.widened { dtype.widened() } else { dtype }
    }

    #[inline]
    fn allocate(&self, sizes: &[i64], dtype: DType) -> Result<Tensor> {
        Tensor::allocate_contiguous(sizes, self.working_dtype(dtype), device_of(&self.inputs))
    }

    #[inline(always)]
    fn launch(&self, inputs: &[Option<&Tensor>], target: Target<'_>) -> Result<()> {
        let is_ready = |input: &Tensor| {
            self.working_dtype(input.dtype()) == input.dtype() && (self.strided || input.is_contiguous())
        };
        if inputs.iter().flatten().all(|input| is_ready(input)) {
            return launch(self.kernel, inputs, target);
        }
        self.launch_copies(inputs, target, &is_ready)
    }

    #[inline(never)]
    fn launch_copies(
        &self,
        inputs: &[Option<&Tensor>],
        target: Target<'_>,
        is_ready: &dyn Fn(&Tensor) -> bool,
    ) -> Result<()> {
        let prepare = |input: &Tensor| match is_ready(input) {
            true => Ok(input.clone()),
            false => packed(input, self.working_dtype(input.dtype())),
        };
        let prepared = inputs.iter().map(|input| input.map(prepare).transpose());
        let prepared: SmallVec<[Option<Tensor>; 4]> = prepared.collect::<Result<_>>()?;
        launch(self.kernel, &borrow(prepared.iter().map(Option::as_ref)), target)
    }
}

/// Converts the outputs that the kernel gave in a wider dtype.
fn narrow(outputs: &mut [Tensor], dtypes: &[DType]) -> Result<()> {
    for (output, &dtype) in outputs.iter_mut().zip(dtypes).filter(|(output, dtype)| output.dtype() != **dtype) {
        *output = packed(output, dtype)?;
    }
    Ok(())
}
