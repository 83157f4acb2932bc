//! Layers that feed each other, in one direction or both.

use tenon_cpu::recurrent::Cell;

use super::packing::Packing;
use super::{Layer, State, Weights};
use crate::ops::prelude::*;

/// How the sequences lie in the input.
pub(super) enum Steps {
    Padded { batch_first: bool },
    Packed(Packing),
}

pub(super) struct Stack<'a> {
    pub params: &'a [Tensor],
    pub has_biases: bool,
    pub num_layers: i64,
    pub dropout: f64,
    pub train: bool,
    pub bidirectional: bool,
    pub steps: Steps,
}

impl Stack<'_> {
    pub fn run(&self, cell: Cell, input: &Tensor, first: &State) -> Result<(Tensor, State)> {
        check::rank(input, if matches!(self.steps, Steps::Packed(_)) { 2 } else { 3 }, "input")?;
        let batch_first = matches!(self.steps, Steps::Padded { batch_first: true });
        ensure!((0.0..=1.0).contains(&self.dropout), Argument, "dropout {} is not between 0 and 1", self.dropout);
        let directions = 1 + usize::from(self.bidirectional);
        let weights = self.weights(directions, first)?;
        let mut sequence = if batch_first { input.transpose(0, 1)? } else { input.clone() };
        let mut lasts = Vec::new();
        for layer in weights.chunks(directions) {
            if !lasts.is_empty() && self.dropout > 0.0 {
                sequence = sequence.dropout(self.dropout, self.train)?;
            }
            let mut outputs = Vec::new();
            for (weights, reversed) in layer.iter().zip([false, true]) {
                let state = first.select(0, lasts.len() as i64)?;
                let layer = Layer { reversed, ..Layer::usual(cell) };
                let (output, last) = match &self.steps {
                    Steps::Padded { .. } => layer.run(weights, &sequence, &state, None)?,
                    Steps::Packed(packing) => layer.run_packed(weights, &sequence, &state, packing)?,
                };
                outputs.push(output);
                lasts.push(last);
            }
            sequence = if self.bidirectional { ops::cat_with(&outputs, -1)? } else { outputs.remove(0) };
        }
        Ok((if batch_first { sequence.transpose(0, 1)? } else { sequence }, State::stack(&lasts, 0)?))
    }

    /// The weights of each direction of each layer. An LSTM has projections if its two states differ in size.
    fn weights(&self, directions: usize, first: &State) -> Result<Vec<Weights>> {
        let Stack { params, has_biases, num_layers, .. } = *self;
        ensure!(num_layers > 0, Argument, "num_layers {num_layers} must be positive");
        let count = num_layers.saturating_mul(directions as i64);
        for state in [&first.hidden].into_iter().chain(&first.cell) {
            ensure!(
                state.rank() == 3 && state.sizes()[0] == count,
                Shape,
                "hx must be [{count}, batch, units], not {state:?}"
            );
        }
        let projects = first.cell.as_ref().is_some_and(|cell| cell.sizes()[2] != first.hidden.sizes()[2]);
        let each = 2 + 2 * usize::from(has_biases) + usize::from(projects);
        let given = params.len();
        let needed = count * each as i64;
        ensure!(
            given as i64 == needed,
            Argument,
            "params needs {needed} tensors, {each} a layer and direction, not {given}"
        );
        let weights = |group: &[Tensor]| {
            let [input_bias, hidden_bias] = [2, 3].map(|index| has_biases.then(|| &group[index]));
            let projection = projects.then(|| group[each - 1].clone());
            Weights { projection, ..Weights::new(&group[0], &group[1], input_bias, hidden_bias) }
        };
        Ok(params.chunks(each).map(weights).collect())
    }

    pub fn run_without_cell_state(&self, cell: Cell, input: &Tensor, hx: &Tensor) -> Result<(Tensor, Tensor)> {
        let (output, last) = self.run(cell, input, &State { hidden: hx.clone(), cell: None })?;
        Ok((output, last.hidden))
    }
}

pub(super) fn lstm_state(hx: &[Tensor]) -> Result<State> {
    let [hidden, cell] = hx else { bail!(Argument, "hx needs a hidden and a cell state, not {} tensors", hx.len()) };
    Ok(State { hidden: hidden.clone(), cell: Some(cell.clone()) })
}
