//! Recurrent layers over packed sequences.

use tenon_cpu::recurrent::Cell;

use super::packing::Packing;
use super::stack::{Stack, Steps, lstm_state};
use super::{Layer, State, Weights};
use crate::ops::prelude::*;

impl Layer {
    /// [`Layer::run`] for the rows of packed sequences. Each run of steps with one batch size is one call of that.
    pub(super) fn run_packed(
        self,
        weights: &Weights,
        data: &Tensor,
        first: &State,
        packing: &Packing,
    ) -> Result<(Tensor, State)> {
        let runs = packing.runs();
        let batch = packing.batch();
        for state in [&first.hidden].into_iter().chain(&first.cell) {
            ensure!(state.size(0)? == batch, Shape, "hx must have a row for each of {batch} sequences, not {state:?}");
        }
        let rows = Vec::from_iter(runs.iter().map(|run| run.steps * run.batch));
        let mut parts = Vec::from_iter(runs.iter().zip(data.split_with_sizes(&rows)?));
        if self.reversed {
            parts.reverse();
        }
        // A sequence that a run leaves out keeps its state: the last one, or going backward the first.
        let mut state = first.clone();
        let mut outputs = Vec::new();
        for (run, part) in parts {
            let input = part.unflatten(0, &[run.steps, run.batch])?;
            let (output, last) = self.run(weights, &input, &state.rows(0, run.batch)?, None)?;
            state = last.followed_by(&state.rows(run.batch, batch - run.batch)?)?;
            outputs.push(output.flatten_with(0, 1)?);
        }
        if self.reversed {
            outputs.reverse();
        }
        Ok((ops::cat(&outputs)?, state))
    }
}

impl State {
    fn rows(&self, start: i64, count: i64) -> Result<State> {
        let cell = self.cell.as_ref().map(|cell| cell.narrow(0, start, count)).transpose()?;
        Ok(State { hidden: self.hidden.narrow(0, start, count)?, cell })
    }

    fn followed_by(self, rest: &State) -> Result<State> {
        let cell = self.cell.zip(rest.cell.clone()).map(|cells| ops::cat(&<[Tensor; 2]>::from(cells))).transpose()?;
        Ok(State { hidden: ops::cat(&[self.hidden, rest.hidden.clone()])?, cell })
    }
}

/// `rnn_tanh` over the results of `_pack_padded_sequence`. The output is packed alike.
#[op(name = "rnn_tanh.data", returns(output, h_n), impure)]
pub fn rnn_tanh_packed(
    data: &Tensor,
    batch_sizes: &Tensor,
    hx: &Tensor,
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
) -> Result<(Tensor, Tensor)> {
    let steps = Steps::Packed(Packing::of_batch_sizes(batch_sizes, data)?);
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, steps };
    stack.run_without_cell_state(Cell::Tanh, data, hx)
}

/// `rnn_relu` over the results of `_pack_padded_sequence`. The output is packed alike.
#[op(name = "rnn_relu.data", returns(output, h_n), impure)]
pub fn rnn_relu_packed(
    data: &Tensor,
    batch_sizes: &Tensor,
    hx: &Tensor,
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
) -> Result<(Tensor, Tensor)> {
    let steps = Steps::Packed(Packing::of_batch_sizes(batch_sizes, data)?);
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, steps };
    stack.run_without_cell_state(Cell::Relu, data, hx)
}

/// `gru` over the results of `_pack_padded_sequence`. The output is packed alike.
#[op(name = "gru.data", returns(output, h_n), impure)]
pub fn gru_packed(
    data: &Tensor,
    batch_sizes: &Tensor,
    hx: &Tensor,
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
) -> Result<(Tensor, Tensor)> {
    let steps = Steps::Packed(Packing::of_batch_sizes(batch_sizes, data)?);
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, steps };
    stack.run_without_cell_state(Cell::Gru, data, hx)
}

/// `lstm` over the results of `_pack_padded_sequence`. The output is packed alike.
#[op(name = "lstm.data", returns(output, h_n, c_n), impure)]
pub fn lstm_packed(
    data: &Tensor,
    batch_sizes: &Tensor,
    hx: &[Tensor],
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let steps = Steps::Packed(Packing::of_batch_sizes(batch_sizes, data)?);
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, steps };
    let (output, State { hidden, cell }) = stack.run(Cell::Lstm, data, &lstm_state(hx)?)?;
    Ok((output, hidden, cell.expect("an LSTM has a cell state")))
}
