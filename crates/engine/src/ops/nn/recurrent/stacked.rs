//! PyTorch's recurrent operators: stacks of layers, and single steps.

use tenon_cpu::recurrent::Cell;

use super::{Layer, State, Weights};
use crate::ops::prelude::*;

struct Stack<'a> {
    params: &'a [Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
}

impl Stack<'_> {
    fn run(&self, cell: Cell, input: &Tensor, first: &State) -> Result<(Tensor, State)> {
        check::rank(input, 3, "input")?;
        ensure!((0.0..=1.0).contains(&self.dropout), Argument, "dropout {} is not between 0 and 1", self.dropout);
        let directions = 1 + usize::from(self.bidirectional);
        let weights = self.weights(directions, first)?;
        let mut sequence = if self.batch_first { input.transpose(0, 1)? } else { input.clone() };
        let mut lasts = Vec::new();
        for layer in weights.chunks(directions) {
            if !lasts.is_empty() && self.dropout > 0.0 {
                sequence = sequence.dropout(self.dropout, self.train)?;
            }
            let mut outputs = Vec::new();
            for (weights, reversed) in layer.iter().zip([false, true]) {
                let state = first.select(0, lasts.len() as i64)?;
                let (output, last) = Layer { reversed, ..Layer::usual(cell) }.run(weights, &sequence, &state, None)?;
                outputs.push(output);
                lasts.push(last);
            }
            sequence = if self.bidirectional { ops::cat_with(&outputs, 2)? } else { outputs.remove(0) };
        }
        Ok((if self.batch_first { sequence.transpose(0, 1)? } else { sequence }, State::stack(&lasts, 0)?))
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
        let (given, needed) = (params.len(), count * each as i64);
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

    fn run_without_cell_state(&self, cell: Cell, input: &Tensor, hx: &Tensor) -> Result<(Tensor, Tensor)> {
        let (output, last) = self.run(cell, input, &State { hidden: hx.clone(), cell: None })?;
        Ok((output, last.hidden))
    }
}

fn lstm_state(hx: &[Tensor]) -> Result<State> {
    let [hidden, cell] = hx else { bail!(Argument, "hx needs a hidden and a cell state, not {} tensors", hx.len()) };
    Ok(State { hidden: hidden.clone(), cell: Some(cell.clone()) })
}

fn step(cell: Cell, input: &Tensor, state: &State, weights: &Weights) -> Result<State> {
    check::rank(input, 2, "input")?;
    check::rank(&state.hidden, 2, "hx")?;
    let (_, last) = Layer::usual(cell).run(weights, &input.unsqueeze(0)?, state, None)?;
    // The caller may write to the result, and the gradient needs what it is a view of.
    Ok(State { hidden: last.hidden.copied()?, ..last })
}

fn step_without_cell_state(cell: Cell, input: &Tensor, hx: &Tensor, weights: &Weights) -> Result<Tensor> {
    Ok(step(cell, input, &State { hidden: hx.clone(), cell: None }, weights)?.hidden)
}

/// Layers of `h = tanh(x·w_ihᵀ + b_ih + h·w_hhᵀ + b_hh)` over `[time, batch, features]`, starting from `hx`,
/// `[layers × directions, batch, units]`. `params` holds w_ih, w_hh and any b_ih and b_hh for each layer and direction
/// in turn. Gives the top layer's hidden states, and every layer's last one.
#[op(name = "rnn_tanh.input", returns(output, h_n), impure)]
pub fn rnn_tanh(
    input: &Tensor,
    hx: &Tensor,
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Result<(Tensor, Tensor)> {
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, batch_first };
    stack.run_without_cell_state(Cell::Tanh, input, hx)
}

/// `rnn_tanh` with ReLU in place of tanh.
#[op(name = "rnn_relu.input", returns(output, h_n), impure)]
pub fn rnn_relu(
    input: &Tensor,
    hx: &Tensor,
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Result<(Tensor, Tensor)> {
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, batch_first };
    stack.run_without_cell_state(Cell::Relu, input, hx)
}

/// Layers of gated recurrent units, with the arguments of `rnn_tanh`. Each weight and bias holds the rows of the
/// reset gate, the update gate and the candidate.
#[op(name = "gru.input", returns(output, h_n), impure)]
pub fn gru(
    input: &Tensor,
    hx: &Tensor,
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Result<(Tensor, Tensor)> {
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, batch_first };
    stack.run_without_cell_state(Cell::Gru, input, hx)
}

/// LSTM layers, with the arguments of `rnn_tanh`; `hx` and the last two results are the hidden and cell states. Each
/// weight and bias holds the rows of the input gate, the forget gate, the candidate and the output gate. If the two
/// states differ in size, each layer and direction ends with one more weight, which projects its hidden state.
#[op(name = "lstm.input", returns(output, h_n, c_n), impure)]
pub fn lstm(
    input: &Tensor,
    hx: &[Tensor],
    params: &[Tensor],
    has_biases: bool,
    num_layers: i64,
    dropout: f64,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let stack = Stack { params, has_biases, num_layers, dropout, train, bidirectional, batch_first };
    let (output, State { hidden, cell }) = stack.run(Cell::Lstm, input, &lstm_state(hx)?)?;
    Ok((output, hidden, cell.expect("an LSTM has a cell state")))
}

/// One step of `rnn_tanh` on `[batch, features]`: the next hidden state.
#[op]
pub fn rnn_tanh_cell(
    input: &Tensor,
    hx: &Tensor,
    w_ih: &Tensor,
    w_hh: &Tensor,
    #[default(None)] b_ih: Option<&Tensor>,
    #[default(None)] b_hh: Option<&Tensor>,
) -> Result<Tensor> {
    step_without_cell_state(Cell::Tanh, input, hx, &Weights::new(w_ih, w_hh, b_ih, b_hh))
}

/// One step of `rnn_relu` on `[batch, features]`: the next hidden state.
#[op]
pub fn rnn_relu_cell(
    input: &Tensor,
    hx: &Tensor,
    w_ih: &Tensor,
    w_hh: &Tensor,
    #[default(None)] b_ih: Option<&Tensor>,
    #[default(None)] b_hh: Option<&Tensor>,
) -> Result<Tensor> {
    step_without_cell_state(Cell::Relu, input, hx, &Weights::new(w_ih, w_hh, b_ih, b_hh))
}

/// One step of `gru` on `[batch, features]`: the next hidden state.
#[op]
pub fn gru_cell(
    input: &Tensor,
    hx: &Tensor,
    w_ih: &Tensor,
    w_hh: &Tensor,
    #[default(None)] b_ih: Option<&Tensor>,
    #[default(None)] b_hh: Option<&Tensor>,
) -> Result<Tensor> {
    step_without_cell_state(Cell::Gru, input, hx, &Weights::new(w_ih, w_hh, b_ih, b_hh))
}

/// One step of `lstm` on `[batch, features]`: the next hidden and cell states.
#[op(returns(h, c))]
pub fn lstm_cell(
    input: &Tensor,
    hx: &[Tensor],
    w_ih: &Tensor,
    w_hh: &Tensor,
    #[default(None)] b_ih: Option<&Tensor>,
    #[default(None)] b_hh: Option<&Tensor>,
) -> Result<(Tensor, Tensor)> {
    let State { hidden, cell } = step(Cell::Lstm, input, &lstm_state(hx)?, &Weights::new(w_ih, w_hh, b_ih, b_hh))?;
    Ok((hidden, cell.expect("an LSTM has a cell state")))
}
