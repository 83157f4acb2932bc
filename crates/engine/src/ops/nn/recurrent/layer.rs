//! One direction of one recurrent layer.

use tenon_cpu::recurrent::Cell;

use super::{Activation, fused};
use crate::ops::prelude::*;

/// The kind of cell. Gates lie in PyTorch's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// Reset, update and candidate.
    Gru {
        /// Whether the reset gate scales the hidden state before its product with the weight, and not after.
        resets_first: bool,
    },
    /// Input, forget, candidate and output.
    Lstm {
        /// Whether the forget gate is one minus the input gate.
        is_coupled: bool,
    },
}

impl Kind {
    pub fn gates(self) -> i64 {
        match self {
            Kind::Plain => 1,
            Kind::Gru { .. } => 3,
            Kind::Lstm { .. } => 4,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub kind: Kind,
    /// For the gates (or the whole of a plain cell), the candidate, and an LSTM's cell state.
    pub activations: [Activation; 3],
    /// A bound on the size of the gates and the candidate before they are activated.
    pub clip: Option<f64>,
    pub reversed: bool,
}

pub(crate) struct Weights {
    pub input: Tensor,
    pub hidden: Tensor,
    pub input_bias: Option<Tensor>,
    pub hidden_bias: Option<Tensor>,
    /// What an LSTM's hidden state is multiplied by, to make it smaller.
    pub projection: Option<Tensor>,
    /// How an LSTM's input, forget and output gates see its cell state.
    pub peepholes: Option<Tensor>,
}

impl Weights {
    pub fn new(input: &Tensor, hidden: &Tensor, input_bias: Option<&Tensor>, hidden_bias: Option<&Tensor>) -> Weights {
        let (input_bias, hidden_bias) = (input_bias.cloned(), hidden_bias.cloned());
        Weights {
            input: input.clone(),
            hidden: hidden.clone(),
            input_bias,
            hidden_bias,
            projection: None,
            peepholes: None,
        }
    }

    fn to_dtype(&self, dtype: DType) -> Result<Weights> {
        Ok(Weights {
            input: self.input.to_dtype(dtype)?,
            hidden: self.hidden.to_dtype(dtype)?,
            input_bias: convert(&self.input_bias, dtype)?,
            hidden_bias: convert(&self.hidden_bias, dtype)?,
            projection: convert(&self.projection, dtype)?,
            peepholes: convert(&self.peepholes, dtype)?,
        })
    }
}

/// What passes from step to step, as `[batch, units]`.
#[derive(Clone)]
pub(crate) struct State {
    pub hidden: Tensor,
    /// An LSTM has this, and no other cell does.
    pub cell: Option<Tensor>,
}

impl State {
    fn to_dtype(&self, dtype: DType) -> Result<State> {
        Ok(State { hidden: self.hidden.to_dtype(dtype)?, cell: convert(&self.cell, dtype)? })
    }

    /// Joins `states` along a new dimension.
    pub fn stack(states: &[State], dim: i64) -> Result<State> {
        let hiddens: Vec<_> = states.iter().map(|state| state.hidden.clone()).collect();
        let cells: Option<Vec<_>> = states.iter().map(|state| state.cell.clone()).collect();
        Ok(State {
            hidden: ops::stack_with(&hiddens, dim)?,
            cell: cells.map(|cells| ops::stack_with(&cells, dim)).transpose()?,
        })
    }

    /// One of the states that [`State::stack`] joined.
    pub fn select(&self, dim: i64, index: i64) -> Result<State> {
        let cell = self.cell.as_ref().map(|cell| cell.select(dim, index)).transpose()?;
        Ok(State { hidden: self.hidden.select(dim, index)?, cell })
    }
}

fn convert(tensor: &Option<Tensor>, dtype: DType) -> Result<Option<Tensor>> {
    tensor.as_ref().map(|tensor| tensor.to_dtype(dtype)).transpose()
}

impl Layer {
    /// A layer of one of PyTorch's cells, running forward.
    pub fn usual(cell: Cell) -> Layer {
        let (kind, gate) = match cell {
            Cell::Tanh => (Kind::Plain, Activation::Tanh),
            Cell::Relu => (Kind::Plain, Activation::Relu),
            Cell::Gru => (Kind::Gru { resets_first: false }, Activation::Sigmoid),
            Cell::Lstm => (Kind::Lstm { is_coupled: false }, Activation::Sigmoid),
        };
        Layer { kind, activations: [gate, Activation::Tanh, Activation::Tanh], clip: None, reversed: false }
    }

    /// The hidden state after each step of `input`, which is `[time, batch, features]`, and the last state.
    ///
    /// Steps past a sequence's length leave its state alone and give zeros. The last state may be a view.
    pub fn run(
        self,
        weights: &Weights,
        input: &Tensor,
        state: &State,
        lengths: Option<&Tensor>,
    ) -> Result<(Tensor, State)> {
        self.check(weights, input, state)?;
        if let dtype @ (DType::F16 | DType::BF16) = input.dtype() {
            let wide = dtype.widened();
            let (output, last) =
                self.run(&weights.to_dtype(wide)?, &input.to_dtype(wide)?, &state.to_dtype(wide)?, lengths)?;
            return Ok((output.to_dtype(dtype)?, last.to_dtype(dtype)?));
        }
        // The two biases can be added once, except in a GRU, whose reset gate scales one of them.
        let (input_bias, hidden_bias) = match (self.kind, &weights.input_bias, &weights.hidden_bias) {
            (Kind::Gru { .. }, input, hidden) => (input.clone(), hidden.as_ref()),
            (_, Some(input), Some(hidden)) => (Some((input + hidden)?), None),
            (_, input, hidden) => (input.clone().or(hidden.clone()), None),
        };
        let projected = input.linear_with(&weights.input, input_bias.as_ref())?;
        let (projection, peepholes) = (weights.projection.as_ref(), weights.peepholes.as_ref());
        let feedback = Feedback { weight: &weights.hidden, bias: hidden_bias, projection, peepholes };
        let is_usual = lengths.is_none() && projection.is_none() && peepholes.is_none() && input.dtype().is_float();
        match self.usual_cell().filter(|_| is_usual) {
            Some(cell) => fused::unroll(cell, self.reversed, &projected, feedback, state),
            None => self.step_through(&projected, feedback, state, lengths),
        }
    }

    fn usual_cell(self) -> Option<Cell> {
        [Cell::Tanh, Cell::Relu, Cell::Gru, Cell::Lstm].into_iter().find(|&cell| {
            let usual = Layer::usual(cell);
            self.clip.is_none() && (self.kind, self.activations) == (usual.kind, usual.activations)
        })
    }

    fn check(self, weights: &Weights, input: &Tensor, state: &State) -> Result<()> {
        ensure!(input.dtype().is_inexact(), DType, "the input must be a float or complex tensor, but is {input:?}");
        let &[steps, batch, features] = input.sizes() else { bail!(Shape, "the input {input:?} must have rank 3") };
        ensure!(steps > 0, Shape, "the input {input:?} has no steps");
        let outputs = state.hidden.size(-1)?;
        let units = state.cell.as_ref().unwrap_or(&state.hidden).size(-1)?;
        let rows = self.kind.gates() * units;
        let expected: [(_, _, &[i64]); 8] = [
            ("hidden state", Some(&state.hidden), &[batch, if weights.projection.is_some() { outputs } else { units }]),
            ("cell state", state.cell.as_ref(), &[batch, units]),
            ("input weight", Some(&weights.input), &[rows, features]),
            ("hidden weight", Some(&weights.hidden), &[rows, outputs]),
            ("input bias", weights.input_bias.as_ref(), &[rows]),
            ("hidden bias", weights.hidden_bias.as_ref(), &[rows]),
            ("projection", weights.projection.as_ref(), &[outputs, units]),
            ("peephole weight", weights.peepholes.as_ref(), &[3 * units]),
        ];
        for (name, tensor, sizes) in expected {
            let Some(tensor) = tensor else { continue };
            ensure!(tensor.sizes() == sizes, Shape, "the {name} {tensor:?} must have the shape {sizes:?}");
            check::same_dtype(input, tensor)?;
        }
        Ok(())
    }
}

/// The weights that are used inside the time loop.
#[derive(Clone, Copy)]
pub(super) struct Feedback<'a> {
    pub weight: &'a Tensor,
    pub bias: Option<&'a Tensor>,
    pub projection: Option<&'a Tensor>,
    pub peepholes: Option<&'a Tensor>,
}
