//! Operators on corresponding elements: broadcasting, type promotion and the result's layout.

use tenon_core::{DType, Dims, Layout, Promotion, Result, Scalar, Strength, broadcast_sizes, error};
use tenon_cpu::pointwise::{Function, MAX_PARAMETERS, Map};

use super::computed::borrow;
use super::launch::{Target, device_of, launch};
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

/// The dtype in which `tensors` meet.
pub(crate) fn common_dtype(tensors: &[&Tensor]) -> Result<DType> {
    if let [first, others @ ..] = tensors
        && first.rank() > 0
        && others.iter().all(|other| other.dtype() == first.dtype())
    {
        return Ok(first.dtype());
    }
    let mut promotion = Promotion::default();
    tensors.iter().try_for_each(|tensor| promotion.add(tensor.dtype(), tensor.strength()))?;
    promotion.finish()
}

/// [`common_dtype`], except that numbers by themselves keep their precision: a gradient rule computes with them.
fn working_dtype(tensors: &[&Tensor]) -> Result<DType> {
    let dtype = common_dtype(tensors)?;
    let only_numbers = tensors.iter().all(|tensor| tensor.strength() == Strength::Number);
    if only_numbers && dtype.is_inexact() { dtype.promote(DType::F64) } else { Ok(dtype) }
}

impl Call<'_> {
    /// Applies `function` to `inputs`, which are broadcast together.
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
        let mut map = Map { function, dtype, parameters: [Scalar::Int(0); MAX_PARAMETERS] };
        map.parameters[..parameters.len()].copy_from_slice(parameters);

        let borrowed = borrow(inputs.iter().copied());
        let output = if dtype.is_half() && result == DType::Bool {
            // Half types compute in f32, but `x == 0.1` must compare with the 0.1 that `x` could hold.
            let round =
                |&input: &&Tensor| if input.dtype() == dtype { Ok(input.clone()) } else { packed(input, dtype) };
            let rounded = inputs.iter().map(round).collect::<Result<Vec<_>>>()?;
            self.map(&map, &borrow(&rounded), result)?
        } else {
            self.map(&map, &borrowed, result)?
        };
        Ok(Computed::new(self.name, borrowed, output))
    }

    fn map(&self, map: &Map, inputs: &[Option<&Tensor>], dtype: DType) -> Result<Tensor> {
        let tensors = || inputs.iter().flatten().copied();
        let first = tensors().next().expect("a function has an operand");
        // A loop is quicker than `memcmp` on so few.
        let has_sizes = |input: &Tensor, sizes: &[i64]| {
            let own = input.sizes();
            std::ptr::eq(own, sizes) || own.len() == sizes.len() && own.iter().zip(sizes).all(|(a, b)| a == b)
        };
        let (mut sizes, mut broadcast) = (first.sizes(), Dims::new());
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
        let layout = match tensors().find(|input| has_sizes(input, sizes)) {
            Some(model) if !model.is_contiguous() => Layout::dense(sizes, &model.layout().memory_order())?,
            _ => Layout::contiguous(sizes)?,
        };
        let output = Tensor::allocate(layout, dtype, device_of(inputs))?;
        launch(map, inputs, Target::New(std::slice::from_ref(&output)))?;
        Ok(output)
    }
}

/// Applies `function` unseen by autograd, as a fused gradient does.
pub(crate) fn evaluate(function: &'static Function, inputs: &[&Tensor]) -> Result<Tensor> {
    Call { name: "evaluate", destination: None }.pointwise(function, Promote::Common, inputs)?.no_gradient()
}
