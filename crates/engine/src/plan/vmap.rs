//! Mapping a function over a dimension of its arguments.
//!
//! The body runs on the first sample under a recorder. If it only computes, its program is rewritten for the whole
//! batch. If it draws, writes outside itself or looks at elements, it runs on the other samples one by one.

use std::sync::Arc;

use tenon_core::{Nature, Result, ensure, error};
use tenon_plan::{Batched, Batching, Passes, View, batched};

use super::Body;
use super::capture::{Capture, Draft, capture};
use super::gradient::{Again, Backprop, Gradient};
use super::record::{Guard, Purpose, Recorders};
use super::rehearsal::{BackwardDraft, Rehearsal};
use super::stage::Stage;
use super::template::{Home, Outcome, Product, Slot, Template};
use super::unwrapped::Unwrapped;
use crate::autograd::{self, Function};
use crate::ops::{self, check};
use crate::{Tensor, autocast, context, trace};

/// A function that does what `body` does to each slice of its arguments along `in_dims`, and stacks the outputs along
/// `out_dims`.
///
/// `None` marks an argument that is passed whole, or an output that is the same for every slice. A list with one
/// dimension stands for all, and an empty one means 0.
pub fn vmap(
    body: impl Function + Send + Sync + 'static,
    in_dims: &[Option<i64>],
    out_dims: &[Option<i64>],
) -> impl Function + Clone + Send + Sync + 'static {
    let (body, in_dims, out_dims): (Body, Arc<[_]>, Arc<[_]>) = (Arc::new(body), in_dims.into(), out_dims.into());
    move |arguments: &[Tensor]| {
        call(&body, &in_dims, &out_dims, arguments).map_err(|error| error.or_in_operator("vmap"))
    }
}

/// One of `dims` for each of `count` tensors.
fn spread(dims: &[Option<i64>], count: usize, name: &str) -> Result<Vec<Option<i64>>> {
    match dims {
        [] => Ok(vec![Some(0); count]),
        &[dim] => Ok(vec![dim; count]),
        _ if dims.len() == count => Ok(dims.to_vec()),
        _ => Err(error!(Argument, "{name} has {} dimensions for {count} tensors", dims.len())),
    }
}

fn call(body: &Body, in_dims: &[Option<i64>], out_dims: &[Option<i64>], arguments: &[Tensor]) -> Result<Vec<Tensor>> {
    let in_dims = spread(in_dims, arguments.len(), "in_dims")?;
    if let Some(Unwrapped { arguments, wrappings }) = Unwrapped::of(arguments, |index| in_dims[index].is_some())? {
        return call(&wrappings.around(body), &in_dims, out_dims, &arguments);
    }
    let mut leading = Vec::new();
    let mut count = None;
    for (argument, dim) in arguments.iter().zip(&in_dims) {
        let Some(dim) = *dim else {
            leading.push(argument.clone());
            continue;
        };
        let axis = check::position(dim, argument.rank(), "dimension")
            .map_err(|error| error.about(format_args!("{argument:?}")))?;
        let size = argument.sizes()[axis];
        let expected = *count.get_or_insert(size);
        ensure!(size == expected, Shape, "dimension {dim} of {argument:?} does not have the others' size, {expected}");
        leading.push(if axis == 0 { argument.clone() } else { argument.movedim(dim, 0)? });
    }
    let count = count.ok_or_else(|| error!(Argument, "no argument is mapped over"))?;
    let batch = Batch { body: body.clone(), is_mapped: in_dims.iter().map(Option::is_some).collect(), count };
    let outputs = batch.run(&leading)?;

    let place = |(Stacked { tensor, varies }, dim): (Stacked, Option<i64>)| match dim {
        Some(0) => Ok(tensor),
        Some(dim) => tensor.movedim(0, dim),
        None => {
            let first = tensor.select(0, 0)?;
            let refusal = || error!(Argument, "an output that is not the same for every sample needs a dimension");
            if varies {
                context::no_grad(|| tensor.eq(&first)?.logical_or(&tensor.ne(&tensor)?))?.require(refusal)?;
            }
            Ok(first)
        }
    };
    let out_dims = spread(out_dims, outputs.len(), "out_dims")?;
    outputs.into_iter().zip(out_dims).map(place).collect()
}

/// An output with the samples along its first dimension.
struct Stacked {
    tensor: Tensor,
    /// Whether they might differ.
    varies: bool,
}

/// A call whose mapped arguments have the samples along their first dimension.
#[derive(Clone)]
struct Batch {
    body: Body,
    is_mapped: Vec<bool>,
    count: i64,
}

impl Batch {
    fn sample(&self, arguments: &[Tensor], index: i64) -> Result<Vec<Tensor>> {
        let slice = |(argument, &is_mapped): (&Tensor, &bool)| match is_mapped {
            true if self.count == 0 => argument.sum_dims_with(Some(&[0]), false, Some(argument.dtype())),
            true => argument.select(0, index),
            false => Ok(argument.clone()),
        };
        context::enable_grad(|| arguments.iter().zip(&self.is_mapped).map(slice).collect())
    }

    fn run(&self, arguments: &[Tensor]) -> Result<Vec<Stacked>> {
        let first = self.sample(arguments, 0)?;
        if trace::is_running() || self.count <= 1 || arguments.iter().any(Tensor::has_names) {
            return self.one_by_one(arguments, (self.body)(&first)?);
        }
        let mut step_counts = Vec::new();
        Recorders::current().each(|recording| step_counts.push(recording.steps.len()));
        let Capture { outputs, guards, draft } =
            autograd::outside_checkpoints(|| capture(Purpose::Batch, &*self.body, &first, |index| index))?;
        let Some((template, varying)) = draft.ok().and_then(|draft| self.template(draft, guards, arguments, &first))
        else {
            return self.one_by_one(arguments, outputs);
        };
        drop(outputs);
        // The first sample is computed and checked again with the others, so the recordings further out need its
        // steps only if the body kept a tensor.
        let mut step_counts = step_counts.into_iter();
        Recorders::current().each(|recording| {
            let of_first_sample = recording.steps.iter_mut().skip(step_counts.next().unwrap_or(usize::MAX));
            of_first_sample.for_each(tenon_plan::Step::waive_check);
        });

        let replayed = template.bind(arguments, &[]).map(|binding| template.replay(arguments, binding)).transpose()?;
        let outputs = replayed.flatten().expect("a program that writes nothing fits the storage that it was made for");
        let stacked = |((tensor, varies), outcome): ((Tensor, bool), &Outcome)| {
            let has_samples = varies || matches!(outcome, Outcome::Made(_) | Outcome::Earlier(_));
            Ok(Stacked { tensor: if has_samples { tensor } else { self.repeated(&tensor)? }, varies })
        };
        outputs.into_iter().zip(varying).zip(&template.outputs).map(stacked).collect()
    }

    fn repeated(&self, tensor: &Tensor) -> Result<Tensor> {
        tensor.expand(&[&[self.count], tensor.sizes()].concat())
    }

    /// Runs the body on each sample but the first, which gave `first`.
    fn one_by_one(&self, arguments: &[Tensor], first: Vec<Tensor>) -> Result<Vec<Stacked>> {
        let mut columns: Vec<Vec<Tensor>> = first.into_iter().map(|output| vec![output]).collect();
        for index in 1..self.count {
            let outputs = (self.body)(&self.sample(arguments, index)?)?;
            let (given, expected) = (outputs.len(), columns.len());
            ensure!(given == expected, Shape, "sample {index} gave {given} outputs, and the first {expected}");
            columns.iter_mut().zip(outputs).for_each(|(column, output)| column.push(output));
        }
        let stacked =
            |column: Vec<Tensor>| Ok(Stacked { tensor: ops::stack(&column)?.narrow(0, 0, self.count)?, varies: true });
        columns.into_iter().map(stacked).collect()
    }

    /// The draft for all the samples, and whether each output varies. `None` if they must go one by one.
    fn template(
        &self,
        draft: Draft,
        guards: Arc<[Guard]>,
        arguments: &[Tensor],
        first: &[Tensor],
    ) -> Option<(Template, Vec<bool>)> {
        let Draft { mut forward, anchors, outputs, backward, .. } = draft;
        let is_stateful = forward.steps.iter().any(|step| step.kernel.nature() == Nature::Stateful);
        let is_pinned = draft.pinned.iter().any(|&index| self.is_mapped[index]);
        let has_new_leaf = outputs.iter().any(|outcome| matches!(outcome, Outcome::Leaf(_)));
        if is_stateful || is_pinned || has_new_leaf || forward.writes_given() || draft.touches_gradients {
            return None;
        }
        let of_argument = |index: usize| match self.is_mapped[index] {
            true => Batching::Each(arguments[index].strides()[0] * arguments[index].dtype().size() as i64),
            false => Batching::Shared,
        };
        let given: Vec<_> =
            anchors.iter().map(|anchor| anchor.argument.map_or(Batching::Shared, of_argument)).collect();
        forward.forget_what_lasts();
        let Batched { program, results } = batched(forward, self.count, &given, &[])?;
        let batching = |home: Home| match home {
            Home::Slot(index) => given[index],
            Home::Result(index) => results[index],
        };

        let mut varying: Vec<bool> = Vec::new();
        let mut outcomes: Vec<Outcome> = Vec::new();
        for outcome in outputs {
            let (outcome, varies) = match outcome {
                Outcome::Made(product) => {
                    let batching = batching(product.home);
                    (Outcome::Made(product.stacked(self.count, batching)?), batching != Batching::Shared)
                }
                Outcome::Argument(index) => (outcome, self.is_mapped[index]),
                Outcome::Earlier(index) => match &outcomes[index] {
                    Outcome::Made(_) => (outcome, varying[index]),
                    Outcome::Argument(argument) => (Outcome::Argument(*argument), varying[index]),
                    _ => return None,
                },
                _ => (outcome, false),
            };
            outcomes.push(outcome);
            varying.push(varies);
        }
        let gradient = match backward {
            Some(backward) => Some(Arc::new(self.gradient(backward, &batching, guards)?)),
            None => None,
        };
        let slot = |anchor: super::record::Anchor| match anchor.argument {
            Some(index) => {
                let lead = first[index].storage_offset() * first[index].dtype().size() as i64;
                Slot::Argument { index, lead, granule: 1, whole: None }
            }
            None => Slot::Held(anchor.tensor),
        };
        let forward = Stage::new(program, Passes::usual());
        let slots = anchors.into_iter().map(slot).collect();
        Some((Template { forward, slots, outputs: outcomes, found: Vec::new(), left: Vec::new(), gradient }, varying))
    }

    fn gradient(
        &self,
        draft: BackwardDraft,
        of_saved: &dyn Fn(Home) -> Batching,
        guards: Arc<[Guard]>,
    ) -> Option<Gradient> {
        let BackwardDraft { outputs, sources, rule } = draft;
        let rule = match rule {
            Ok(rehearsal) => Ok(self.backprop(rehearsal, outputs.len(), of_saved)?),
            Err(error) => Err(error),
        };
        let batch = self.clone();
        let one_by_one = move |arguments: &[Tensor]| {
            let outputs = batch.one_by_one(arguments, (batch.body)(&batch.sample(arguments, 0)?)?)?;
            Ok(outputs.into_iter().map(|output| output.tensor).collect())
        };
        let again = Again {
            autocast: autocast::dtype(),
            body: Arc::new(one_by_one),
            guards,
            generators: Vec::new(),
            is_harmless: true,
        };
        Some(Gradient { name: "vmap", outputs, sources, rule, again })
    }

    fn backprop(
        &self,
        rehearsal: Rehearsal,
        seed_count: usize,
        of_saved: &dyn Fn(Home) -> Batching,
    ) -> Option<Backprop> {
        let Rehearsal { mut program, saved, gradients } = rehearsal;
        if program.steps.iter().any(|step| step.kernel.nature() == Nature::Stateful) {
            return None;
        }
        program.forget_what_lasts();
        let sample_bytes = |&seed: &usize| Batching::Each(program.buffers[seed].bytes as i64);
        let seeds = program.given[..seed_count].iter().map(sample_bytes);
        let given: Vec<Batching> = seeds.chain(saved.iter().map(|&home| of_saved(home))).collect();
        for (slot, &buffer) in program.given.iter().enumerate() {
            let is_a_sample = slot < seed_count || matches!(saved[slot - seed_count], Home::Result(_));
            if is_a_sample && given[slot] != Batching::Shared {
                program.buffers[buffer].bytes = program.buffers[buffer].bytes.checked_mul(self.count as usize)?;
            }
        }
        let is_mapped = |input: usize| self.is_mapped.get(input) == Some(&true);
        let mut may_be_summed = vec![true; program.results.len()];
        for (input, product) in gradients.iter().enumerate() {
            if let Some(Product { home: Home::Result(index), .. }) = product {
                may_be_summed[*index] &= !is_mapped(input);
            }
        }
        let Batched { program, results } = batched(program, self.count, &given, &may_be_summed)?;

        let (mut stacked, mut needs_sum) = (Vec::new(), Vec::new());
        for (input, product) in gradients.into_iter().enumerate() {
            let batching = product.as_ref().map(|product| match product.home {
                Home::Slot(index) => given[index],
                Home::Result(index) => results[index],
            });
            needs_sum.push(!is_mapped(input) && batching != Some(Batching::Summed));
            stacked.push(match (product, batching) {
                (Some(product), Some(batching)) if batching != Batching::Summed => {
                    Some(product.stacked(self.count, batching)?)
                }
                (product, _) => product,
            });
        }
        let rehearsal = Rehearsal { program, saved, gradients: stacked };
        Some(Backprop::new(rehearsal, needs_sum, Passes::usual()))
    }
}

impl Product {
    fn stacked(self, count: i64, batching: Batching) -> Option<Product> {
        let View { layout, .. } =
            View { buffer: 0, dtype: self.dtype, layout: self.layout }.stacked(count, batching)?;
        Some(Product { layout, is_number: false, ..self })
    }
}
