//! Running through a sequence.

use tenon_core::{Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::{Cell, GATE_COST, Gate, Weight, gates_of, gates_of_mut, piece, piece_mut};
use crate::math::{sigmoid, tanh};
use crate::matmul::{Matrix, Start};
use crate::{parallel, vectorized};

/// Takes the projected input, the hidden weight `[gates × units, units]`, a GRU's hidden bias if it has one, the
/// first hidden state and an LSTM's first cell state.
///
/// Gives the hidden states and the last cell state. Then come what [`UnrollBackward`](super::UnrollBackward) needs,
/// for every step or only the latest: the gates, and an LSTM's cell state or what a GRU's reset gate scales.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unroll {
    pub cell: Cell,
    /// Whether time runs from the last step to the first.
    pub reversed: bool,
}

impl Kernel for Unroll {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.unroll::<T>(inputs, outputs))
    }
}

impl Unroll {
    fn unroll<T: Gate>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [hiddens, cell_state, gates, memos] = split(outputs);
        if hiddens.numel() == 0 {
            return Ok(());
        }
        let [steps, batch, units] = hiddens.around(1);
        let kept = gates.size(0);
        let cell = self.cell;
        let width = cell.gates() * units;
        let memo_len = memos.numel() / kept;
        let [hiddens, cell_state, gates, memos] = [hiddens, cell_state, gates, memos].map(Output::slice_mut::<T>);
        let ([_projected, weight], [bias, Some(first_hidden), first_cell]) = inputs.named() else {
            unreachable!("there is a hidden state")
        };
        let start = bias.map_or(Start::Zero, |bias| Start::ColumnBias(bias.slice()));
        let mut hidden = memory::scratch::<T>(batch * units)?;
        hidden.copy_from_slice(first_hidden.slice());
        first_cell.inspect(|first| cell_state.copy_from_slice(first.slice()));
        let weight = Weight::new(Matrix::new(weight.slice::<T>(), width, units, units).transposed(), steps, batch)?;

        for step in 0..steps {
            let time = if self.reversed { steps - 1 - step } else { step };
            let gates = piece_mut(gates, time % kept, batch * width);
            let memos = piece_mut(memos, time % kept, memo_len);
            let projected = piece(inputs[0].slice::<T>(), time, batch * width);
            weight.apply(batch, &hidden, start, gates)?;
            let parts = (gates, memos, &mut hidden[..], &mut *cell_state);
            parallel::rows(batch, width * GATE_COST, parts, |rows, (gates, memos, hidden, cell_state)| {
                for (index, row) in rows.enumerate() {
                    let gates = piece_mut(gates, index, width);
                    let input = piece(projected, row, width);
                    let hidden = piece_mut(hidden, index, units);
                    match cell {
                        Cell::Tanh | Cell::Relu => plain(cell, input, gates, hidden),
                        Cell::Gru => gru(input, gates, piece_mut(memos, index, units), hidden),
                        Cell::Lstm => {
                            let cell_state = piece_mut(cell_state, index, units);
                            lstm(input, gates, cell_state, hidden);
                            piece_mut(memos, index, units).copy_from_slice(cell_state);
                        }
                    }
                }
                Ok(())
            })?;
            piece_mut(hiddens, time, batch * units).copy_from_slice(&hidden);
        }
        Ok(())
    }
}

/// Turns the hidden state's part of some gates into the gates, given the input's part.
#[inline(always)]
fn activate<T: Gate>(gates: &mut [T], input: &[T], function: impl Fn(T) -> T) {
    gates.iter_mut().zip(input).for_each(|(gate, &input)| *gate = function(*gate + input));
}

fn plain<T: Gate>(cell: Cell, input: &[T], gates: &mut [T], hidden: &mut [T]) {
    vectorized!(match cell {
        Cell::Relu => activate(gates, input, |sum| if sum < T::zero() { T::zero() } else { sum }),
        _ => activate(gates, input, tanh),
    });
    hidden.copy_from_slice(gates);
}

fn gru<T: Gate>(input: &[T], gates: &mut [T], unscaled: &mut [T], hidden: &mut [T]) {
    unscaled.copy_from_slice(&gates[2 * hidden.len()..]);
    vectorized!({
        let units = hidden.len();
        activate(&mut gates[..2 * units], input, sigmoid);
        let [reset, update, candidate] = gates_of_mut(gates, units);
        let input = piece(input, 2, units);
        for unit in 0..units {
            candidate[unit] = tanh(input[unit] + reset[unit] * candidate[unit]);
            hidden[unit] = (hidden[unit] - candidate[unit]) * update[unit] + candidate[unit];
        }
    });
}

fn lstm<T: Gate>(input: &[T], gates: &mut [T], cell: &mut [T], hidden: &mut [T]) {
    vectorized!({
        let units = hidden.len();
        activate(&mut gates[..2 * units], input, sigmoid);
        activate(piece_mut(gates, 2, units), piece(input, 2, units), tanh);
        activate(piece_mut(gates, 3, units), piece(input, 3, units), sigmoid);
        let [admit, forget, candidate, emit] = gates_of(gates, units);
        let cell = &mut cell[..units];
        for unit in 0..units {
            cell[unit] = forget[unit] * cell[unit] + admit[unit] * candidate[unit];
            hidden[unit] = emit[unit] * tanh(cell[unit]);
        }
    });
}
