//! The time loop of the usual cells as one primitive.

use tenon_cpu::recurrent::{Cell, Unroll, UnrollBackward};

use super::layer::Feedback;
use super::{Layer, State};
use crate::autograd::{self, Graph};
use crate::context;
use crate::ops::prelude::*;

// Places among the inputs of `Unroll`.
const PROJECTED: usize = 0;
const WEIGHT: usize = 1;
const HIDDEN: usize = 3;
const CELL: usize = 4;

type Four = (Tensor, Tensor, Tensor, Tensor);

/// `sizes`, or a shape without elements for a result that this cell does not have.
fn only_if(is_present: bool, sizes: &[i64]) -> &[i64] {
    if is_present { sizes } else { &[0] }
}

pub(super) fn unroll(
    cell: Cell,
    reversed: bool,
    projected: &Tensor,
    feedback: Feedback,
    state: &State,
) -> Result<(Tensor, State)> {
    let kernel = Unroll { cell, reversed };
    let dtype = projected.dtype();
    let inputs = [Some(projected), Some(feedback.weight), feedback.bias, Some(&state.hidden), state.cell.as_ref()];
    let [steps, batch, width] = [0, 1, 2].map(|axis| projected.sizes()[axis]);
    let units = state.hidden.sizes()[1];
    let is_recorded = context::is_grad_enabled() && inputs.iter().flatten().any(|input| input.requires_grad());
    let kept = if is_recorded { steps } else { 1 };
    let results = Call::named("recurrence").primitive(&kernel, inputs).outputs::<4, Four>([
        (&[steps, batch, units], dtype),
        (only_if(cell == Cell::Lstm, &[batch, units]), dtype),
        (&[kept, batch, width], dtype),
        (only_if(cell.gates() > 1, &[kept, batch, units]), dtype),
    ])?;
    let keep = Keep::INPUTS | Keep::output(0) | Keep::output(2) | Keep::output(3);
    let (output, last_cell, ..) = results
        .constant([2, 3])
        .gradients(keep, move |b| if b.is_recorded() { replay(kernel, b) } else { rewind(kernel, b) })?;
    let hidden = output.select(0, if reversed { 0 } else { -1 })?;
    Ok((output, State { hidden, cell: (cell == Cell::Lstm).then_some(last_cell) }))
}

/// The state before each step, from the first one and those after each step.
fn states_before(first: &Tensor, after: &Tensor, reversed: bool) -> Result<Tensor> {
    let first = first.unsqueeze(0)?;
    let rest = after.narrow(0, reversed.into(), after.sizes()[0] - 1)?;
    ops::cat(&if reversed { [rest, first] } else { [first, rest] })
}

fn rewind(kernel: Unroll, b: &Backward) -> Result<Vec<Option<Tensor>>> {
    let Unroll { cell, reversed } = kernel;
    let dtype = b.grad.dtype();
    let weight = b.input(WEIGHT)?;
    let gates = b.output(2)?;
    let memos = b.output(3)?;
    let hiddens = states_before(&b.input(HIDDEN)?, &b.output(0)?, reversed)?;
    let previous = if cell == Cell::Lstm { states_before(&b.input(CELL)?, &memos, reversed)? } else { hiddens.clone() };
    let inputs = [Some(&weight), Some(&previous), Some(&gates), Some(&memos), Some(b.grad), b.grad_of(1)];
    let call = Call::named("recurrence_backward");
    let kernel = UnrollBackward(kernel);
    let gradients = call.primitive(&kernel, inputs).outputs::<4, Four>([
        (b.sizes(PROJECTED), dtype),
        (only_if(cell == Cell::Gru, b.sizes(PROJECTED)), dtype),
        (b.sizes(HIDDEN), dtype),
        (only_if(cell == Cell::Lstm, b.sizes(HIDDEN)), dtype),
    ])?;
    let (d_projected, d_products, d_hidden, d_cell) = gradients.no_gradient()?;
    let d_products = if cell == Cell::Gru { d_products } else { d_projected.clone() };
    let d_weight = || d_products.flatten_with(0, 1)?.t()?.matmul(&hiddens.flatten_with(0, 1)?);
    Ok(vec![
        Some(d_projected),
        b.needs(WEIGHT).then(d_weight).transpose()?,
        Some(d_products),
        Some(d_hidden),
        Some(d_cell),
    ])
}

/// Gradients that can be differentiated again: runs the layer a step at a time, and goes back through that.
fn replay(Unroll { cell, reversed }: Unroll, b: &Backward) -> Result<Vec<Option<Tensor>>> {
    // Each input gets a view of its own, so that one which was computed from another is not counted twice.
    let alias = |index| b.optional_input(index)?.map(|input| input.view(input.sizes())).transpose();
    let inputs = (0..5).map(alias).collect::<Result<Vec<_>>>()?;
    let [Some(projected), Some(weight), bias, Some(hidden), cell_state] = &inputs[..] else {
        unreachable!("only the bias and the cell state are optional")
    };
    let feedback = Feedback { weight, bias: bias.as_ref(), projection: None, peepholes: None };
    let state = State { hidden: hidden.clone(), cell: cell_state.clone() };
    let (output, last) = Layer { reversed, ..Layer::usual(cell) }.step_through(projected, feedback, &state, None)?;
    let mut outputs = vec![output];
    let mut seeds = vec![Some(b.grad.clone())];
    if let (Some(last_cell), Some(seed)) = (last.cell, b.grad_of(1)) {
        outputs.push(last_cell);
        seeds.push(Some(seed.clone()));
    }
    let needed: Vec<_> = (0..5).filter(|&index| b.needs(index)).filter_map(|index| inputs[index].clone()).collect();
    let mut gradients = autograd::grad(&outputs, &seeds, &needed, Graph::Create)?.into_iter();
    Ok((0..5).map(|index| if b.needs(index) { gradients.next().flatten() } else { None }).collect())
}
