//! Results that wait to be told their gradient.

use smallvec::SmallVec;
use tenon_core::{DType, Layout, Result};

use super::{Call, Results, converted};
use crate::autograd::{self, Backward, History, Keep, Rule};
use crate::{Tensor, context};

pub(super) type Borrowed<'a> = SmallVec<[Option<&'a Tensor>; 4]>;

#[inline]
pub(super) fn borrow<'a>(inputs: impl IntoIterator<Item = impl Into<Option<&'a Tensor>>>) -> Borrowed<'a> {
    let mut borrowed = Borrowed::new();
    inputs.into_iter().for_each(|input| borrowed.push(input.into()));
    borrowed
}

/// New tensors, and the inputs that they were computed from.
#[must_use]
pub(crate) struct Computed<'a, R> {
    name: &'static str,
    inputs: Borrowed<'a>,
    results: R,
    /// A bit for each result that has no gradient although its dtype could have one.
    constants: u64,
}

impl<'a, R: Results> Computed<'a, R> {
    #[inline]
    pub(super) fn new(name: &'static str, inputs: Borrowed<'a>, results: R) -> Self {
        Computed { name, inputs, results, constants: 0 }
    }

    /// Says that these results are not differentiable. Integer results never are.
    pub fn constant(mut self, results: impl IntoIterator<Item = usize>) -> Self {
        results.into_iter().for_each(|result| self.constants |= 1 << result);
        self
    }

    /// Rearranges the results before they are told their gradient, for a kernel that writes them in another shape.
    pub fn map<S: Results>(self, arrange: impl FnOnce(R) -> Result<S>) -> Result<Computed<'a, S>> {
        Ok(Computed::new(self.name, self.inputs, arrange(self.results)?.renewed()))
    }

    /// Finishes with a rule that gives the gradient of the input at an index. It is called only for inputs that
    /// need one, and may leave its answer broadcast or in a wider dtype. `keep` is what the rule may ask for.
    #[inline]
    pub fn gradient(
        self,
        keep: Keep,
        rule: impl Fn(&Backward<'_>, usize) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<R> {
        if is_recording(&self.inputs) {
            self.record(keep, Rule::Each(Box::new(rule)));
        }
        Ok(self.results)
    }

    /// Like [`Computed::gradient`], for a rule that finds all the inputs' gradients together.
    #[inline]
    pub fn gradients(
        self,
        keep: Keep,
        rule: impl Fn(&Backward<'_>) -> Result<Vec<Option<Tensor>>> + Send + Sync + 'static,
    ) -> Result<R> {
        if is_recording(&self.inputs) {
            self.record(keep, Rule::All(Box::new(rule)));
        }
        Ok(self.results)
    }

    /// Finishes with results that do not depend smoothly on the inputs.
    #[inline]
    pub fn no_gradient(self) -> Result<R> {
        Ok(self.results)
    }

    fn record(&self, keep: Keep, rule: Rule) {
        autograd::record(self.name, &self.inputs, &self.results.tensors(), self.constants, keep, rule);
    }
}

fn is_recording(inputs: &[Option<&Tensor>]) -> bool {
    inputs.iter().flatten().any(|input| input.requires_grad()) && context::is_grad_enabled()
}

impl Call<'_> {
    /// Another `layout` over the storage of `input`.
    #[inline]
    pub fn view_of(self, input: &Tensor, layout: Layout) -> Result<Computed<'_, Tensor>> {
        self.typed_view_of(input, layout, input.dtype())
    }

    /// Like [`Call::view_of`], with a `layout` that counts elements of `dtype`.
    #[inline]
    pub fn typed_view_of(self, input: &Tensor, layout: Layout, dtype: DType) -> Result<Computed<'_, Tensor>> {
        Ok(Computed::new(self.name, borrow([input]), view(input, layout, dtype)?))
    }

    /// Several views with one gradient rule, so that going back through them is one step and not one each.
    pub fn views_of(self, input: &Tensor, layouts: Vec<Layout>) -> Result<Computed<'_, Vec<Tensor>>> {
        let views = layouts.into_iter().map(|layout| view(input, layout, input.dtype()));
        Ok(Computed::new(self.name, borrow([input]), views.collect::<Result<_>>()?))
    }

    /// A copy of `input`, broadcast to a dense `layout` and converted.
    pub fn copy_of(self, input: &Tensor, layout: Layout, dtype: DType) -> Result<Computed<'_, Tensor>> {
        Ok(Computed::new(self.name, borrow([input]), converted(input, layout, dtype)?))
    }

    /// Results made by other operators, for a composite with a better gradient than theirs would add up to.
    pub fn composed<'a, R: Results>(
        self,
        inputs: impl IntoIterator<Item = impl Into<Option<&'a Tensor>>>,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<Computed<'a, R>> {
        Ok(Computed::new(self.name, borrow(inputs), context::no_grad(body)?.renewed()))
    }
}

#[inline]
fn view(input: &Tensor, layout: Layout, dtype: DType) -> Result<Tensor> {
    // A gradient cannot follow a write through bits that are read as another kind of number.
    let history = if dtype.to_real() == input.dtype().to_real() { History::of_view(input) } else { History::default() };
    Tensor::over(input.storage().clone(), layout, dtype, history)
}
