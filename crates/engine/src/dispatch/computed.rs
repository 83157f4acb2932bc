//! Results that wait to be told their gradient.

use smallvec::SmallVec;
use tenon_core::{DType, Layout, Result, memory};

use super::{Call, Results, converted};
use crate::autograd::{self, Backward, Keep, Rule};
use crate::{Tensor, context};

pub(super) type Borrowed<'a> = SmallVec<[Option<&'a Tensor>; 4]>;

/// For an array of inputs this comes to a few stores, which pushing them one by one does not.
#[inline(always)]
pub(super) fn borrow<'a>(inputs: impl IntoIterator<Item = impl Into<Option<&'a Tensor>>>) -> Borrowed<'a> {
    let mut inputs = inputs.into_iter().map(Into::into);
    let mut first = [None; 4];
    let mut len = 0;
    for (place, input) in first.iter_mut().zip(&mut inputs) {
        *place = input;
        len += 1;
    }
    let mut borrowed = Borrowed::from_buf_and_len(first, len);
    if len == first.len() {
        inputs.for_each(|input| borrowed.push(input));
    }
    borrowed
}

/// New tensors, which wait to be told their gradient if the call is being recorded.
#[must_use]
pub(crate) struct Computed<'a, R> {
    results: R,
    recording: Option<Box<Recording<'a>>>,
}

struct Recording<'a> {
    name: &'static str,
    inputs: Borrowed<'a>,
    /// A bit for each result that has no gradient although its dtype could have one.
    constants: u64,
}

impl<'a> Recording<'a> {
    #[inline(never)]
    fn begin(name: &'static str, inputs: &[Option<&'a Tensor>]) -> Option<Box<Self>> {
        context::is_grad_enabled()
            .then(|| Box::new(Recording { name, inputs: borrow(inputs.iter().copied()), constants: 0 }))
    }

    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "the box is freed here, and not in every operator")]
    fn finish(self: Box<Self>, results: &dyn Results, keep: Keep, rule: Rule) {
        autograd::record(self.name, &self.inputs, &results.tensors(), self.constants, keep, rule);
    }
}

impl<'a, R: Results> Computed<'a, R> {
    #[inline(always)]
    pub(super) fn new(name: &'static str, inputs: &[Option<&'a Tensor>], results: R) -> Self {
        let is_wanted = inputs.iter().any(|input| input.is_some_and(Tensor::requires_grad));
        Computed { results, recording: if is_wanted { Recording::begin(name, inputs) } else { None } }
    }

    #[inline]
    pub fn results(&self) -> &R {
        &self.results
    }

    /// Says that these results are not differentiable. Integer results never are.
    pub fn constant(mut self, results: impl IntoIterator<Item = usize>) -> Self {
        if let Some(recording) = &mut self.recording {
            results.into_iter().for_each(|result| recording.constants |= 1 << result);
        }
        self
    }

    /// Rearranges the results before they are told their gradient, for a kernel that writes them in another shape.
    pub fn map<S: Results>(self, arrange: impl FnOnce(R) -> Result<S>) -> Result<Computed<'a, S>> {
        Ok(Computed { results: arrange(self.results)?.renewed(), recording: self.recording })
    }

    /// Finishes with a rule that gives the gradient of the input at an index. It is called only for inputs that
    /// need one, and may leave its answer broadcast or in a wider dtype. `keep` is what the rule may ask for.
    #[inline(always)]
    pub fn gradient(
        self,
        keep: Keep,
        rule: impl Fn(&Backward<'_>, usize) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<R> {
        if let Some(recording) = self.recording {
            recording.finish(&self.results, keep, Rule::Each(Box::new(rule)));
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
        if let Some(recording) = self.recording {
            recording.finish(&self.results, keep, Rule::All(Box::new(rule)));
        }
        Ok(self.results)
    }

    /// Finishes with results that do not depend smoothly on the inputs.
    #[inline]
    pub fn no_gradient(self) -> Result<R> {
        Ok(self.results)
    }
}

impl Call<'_> {
    /// Another `layout` over the storage of `input`.
    #[inline]
    pub fn view_of(self, input: &Tensor, layout: Layout) -> Result<Computed<'_, Tensor>> {
        self.typed_view_of(input, layout, input.dtype())
    }

    /// Like [`Call::view_of`], with the layout of `input` after a `change`, which is quicker.
    #[inline(always)]
    pub fn view_by(self, input: &Tensor, change: impl FnOnce(&mut Layout)) -> Result<Computed<'_, Tensor>> {
        Ok(Computed::new(self.name, &[Some(input)], input.viewed(input.dtype(), change)?))
    }

    /// Like [`Call::view_of`], with a `layout` that counts elements of `dtype`.
    pub fn typed_view_of(self, input: &Tensor, layout: Layout, dtype: DType) -> Result<Computed<'_, Tensor>> {
        Ok(Computed::new(self.name, &[Some(input)], input.viewed(dtype, |own| *own = layout)?))
    }

    /// Several views with one gradient rule, so that going back through them is one step and not one each.
    pub fn views_of(self, input: &Tensor, layouts: Vec<Layout>) -> Result<Computed<'_, Vec<Tensor>>> {
        let mut views = memory::vec_with_capacity(layouts.len())?;
        for layout in layouts {
            memory::check_reserve()?;
            views.push(input.viewed(input.dtype(), |own| *own = layout)?);
        }
        Ok(Computed::new(self.name, &[Some(input)], views))
    }

    /// A copy of `input`, broadcast to a dense `layout` and converted.
    pub fn copy_of(self, input: &Tensor, layout: Layout, dtype: DType) -> Result<Computed<'_, Tensor>> {
        Ok(Computed::new(self.name, &[Some(input)], converted(input, layout, dtype)?))
    }

    /// Results made by other operators, for a composite with a better gradient than theirs would add up to.
    pub fn composed<'a, R: Results>(
        self,
        inputs: impl IntoIterator<Item = impl Into<Option<&'a Tensor>>>,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<Computed<'a, R>> {
        Ok(Computed::new(self.name, &borrow(inputs), context::no_grad(body)?.renewed()))
    }
}
