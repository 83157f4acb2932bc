//! Operators on corresponding elements: broadcasting, type promotion and the result's layout.

use tenon_core::{DType, Dims, Layout, Promotion, Result, Scalar, Strength, broadcast_sizes, error};
use tenon_cpu::pointwise::{Function, Map};

use super::computed::borrow;
use super::launch::{Target, launch};
use super::write::{coincide, overlap};
use super::{Call, Computed, packed};
use crate::Tensor;

/// The dtype that a pointwise function is applied in.
#[derive(Clone, Copy)]
pub(crate) enum Promote {
    /// The inputs' common dtype.
    Common,
    /// The same, but f32 for integers and bools.
    Inexact,
    To(DType),
}

/// The dtype of all of `tensors`, if that leaves nothing to promote.
#[inline(always)]
fn shared_dtype(tensors: &[&Tensor]) -> Option<DType> {
    let (first, others) = tensors.split_first()?;
    (first.rank() > 0 && others.iter().all(|other| other.dtype() == first.dtype())).then(|| first.dtype())
}

/// The dtype in which `tensors` meet.
pub(crate) fn common_dtype(tensors: &[&Tensor]) -> Result<DType> {
    if let Some(dtype) = shared_dtype(tensors) {
        return Ok(dtype);
    }
    let mut promotion = Promotion::default();
    tensors.iter().try_for_each(|tensor| promotion.add(tensor.dtype(), tensor.strength()))?;
    promotion.finish()
}

/// [`common_dtype`], except that numbers by themselves keep their precision: a gradient rule computes with them.
#[inline]
fn working_dtype(tensors: &[&Tensor]) -> Result<DType> {
    shared_dtype(tensors).map_or_else(|| promoted_working_dtype(tensors), Ok)
}

#[inline(never)]
fn promoted_working_dtype(tensors: &[&Tensor]) -> Result<DType> {
    let dtype = common_dtype(tensors)?;
    let only_numbers = tensors.iter().all(|tensor| tensor.strength() == Strength::Number);
    if only_numbers && dtype.is_inexact() { dtype.promote(DType::F64) } else { Ok(dtype) }
}

impl Call<'_> {
    /// Applies `function` to `inputs`, which are broadcast together.
    #[inline]
    pub fn pointwise<'a>(
        self,
        function: &'static Function,
        promote: Promote,
        inputs: &[&'a Tensor],
    ) -> Result<Computed<'a, Tensor>> {
        self.pointwise_with(function, promote, inputs, &[])
    }

    /// Like [`Call::pointwise`], for a function with scalar parameters.
    pub fn pointwise_with<'a>(
        self,
        function: &'static Function,
        promote: Promote,
        inputs: &[&'a Tensor],
        parameters: &[Scalar],
    ) -> Result<Computed<'a, Tensor>> {
        let dtype = match promote {
            Promote::Common => working_dtype(inputs)?,
            Promote::Inexact => working_dtype(inputs)?.to_inexact(),
            Promote::To(dtype) => dtype,
        };
        let code = function.select(dtype).ok_or_else(|| error!(DType, "{dtype} is not supported"))?;
        let result = if code.result == code.operand { dtype } else { code.result };
        let (mut map, inputs) = (Map { function, dtype, code, parameters: [Scalar::Int(0); _] }, present(inputs));
        if !parameters.is_empty() {
            map.parameters[..parameters.len()].copy_from_slice(parameters);
        }
        let output = match inputs {
            _ if dtype.is_half() && result == DType::Bool => self.compare_rounded(&map, inputs)?,
            [Some(first), others @ ..]
                if self.destination.is_none()
                    && first.is_contiguous()
                    && others.iter().flatten().all(|other| other.rank() == 0 || has_sizes(other, first.sizes())) =>
            {
                let output = Tensor::allocate_contiguous(first.sizes(), result, first.device())?;
                launch(&map, inputs, Target::New(std::slice::from_ref(&output)))?;
                output
            }
            _ => self.map(&map, inputs, result)?,
        };
        Ok(Computed::new(self.name, inputs, output))
    }

    /// Half types compute in f32, but `x == 0.1` must compare with the 0.1 that `x` could hold.
    #[inline(never)]
    fn compare_rounded(&self, map: &Map, inputs: &[Option<&Tensor>]) -> Result<Tensor> {
        let round =
            |input: &&Tensor| if input.dtype() == map.dtype { Ok((*input).clone()) } else { packed(input, map.dtype) };
        let rounded = inputs.iter().flatten().map(round).collect::<Result<Vec<_>>>()?;
        self.map(map, &borrow(&rounded), DType::Bool)
    }

    #[inline(never)]
    fn map(&self, map: &Map, inputs: &[Option<&Tensor>], dtype: DType) -> Result<Tensor> {
        let tensors = || inputs.iter().flatten().copied();
        let first = tensors().next().expect("a function has an operand");
        let mut sizes = first.sizes();
        let mut broadcast = Dims::new();
        if !tensors().skip(1).all(|input| has_sizes(input, sizes)) {
            broadcast = tensors().try_fold(broadcast, |sizes, input| broadcast_sizes(&sizes, input.sizes()))?;
            sizes = &broadcast;
        }
        if let Some(destination) = self.destination
            && has_sizes(destination, sizes)
            && destination.dtype() == dtype
            && tensors().all(|input| coincide(input, destination) || !overlap(input, destination))
        {
            launch(map, inputs, Target::Existing(destination))?;
            return Ok(destination.clone());
        }
        // The result is laid out like the first input of its shape, so that both are walked in memory order.
        let output = match tensors().find(|input| has_sizes(input, sizes)) {
            Some(model) if !model.is_contiguous() => {
                Tensor::allocate(Layout::dense(sizes, &model.layout().memory_order())?, dtype, first.device())?
            }
            _ => Tensor::allocate_contiguous(sizes, dtype, first.device())?,
        };
        launch(map, inputs, Target::New(std::slice::from_ref(&output)))?;
        Ok(output)
    }
}

#[inline(always)]
fn present<'a, 'b>(inputs: &'b [&'a Tensor]) -> &'b [Option<&'a Tensor>] {
    // SAFETY: the language guarantees that `Some` of a reference is laid out as the reference.
    unsafe { std::slice::from_raw_parts(inputs.as_ptr().cast(), inputs.len()) }
}

/// A loop is quicker than `memcmp` on so few.
#[inline(always)]
fn has_sizes(input: &Tensor, sizes: &[i64]) -> bool {
    let own = input.sizes();
    std::ptr::eq(own, sizes) || own.len() == sizes.len() && own.iter().zip(sizes).all(|(a, b)| a == b)
}

/// Applies `function` unseen by autograd, as a fused gradient does.
pub(crate) fn evaluate(function: &'static Function, inputs: &[&Tensor]) -> Result<Tensor> {
    Call { name: "evaluate", destination: None }.pointwise(function, Promote::Common, inputs)?.no_gradient()
}
