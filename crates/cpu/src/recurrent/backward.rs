//! Carrying gradients back through a sequence.

use tenon_core::{Inputs, Kernel, Output, Result, split, with_dtype};

use super::{Cell, GATE_COST, Gate, Unroll, Weight, gates_of, gates_of_mut, piece, piece_mut};
use crate::math::tanh;
use crate::matmul::{Matrix, Start};
use crate::{parallel, vectorized};

/// Takes the hidden weight, the state before each step (a GRU's hidden one, or an LSTM's cell), the two tensors that
/// [`Unroll`] kept, and the gradients of its hidden states and, if there is one, of its last cell state.
///
/// Gives the gradients of the projected input, of a GRU's products with the hidden state, and of the first hidden
/// and cell states. In other cells the products have the gradient of the input.
#[derive(Clone, Debug, PartialEq)]
pub struct UnrollBackward(pub Unroll);

impl Kernel for UnrollBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.rewind::<T>(inputs, outputs))
    }
}

impl UnrollBackward {
    fn rewind<T: Gate>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [d_inputs, d_products, d_hidden, d_cell] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if d_inputs.is_empty() {
            return Ok(());
        }
        let ([weight, previous, gates, memos, d_outputs], [d_last_cell]) = inputs.named();
        let [steps, batch, units] = d_outputs.around(1);
        let [weight, previous, gates, memos, d_outputs] =
            [weight, previous, gates, memos, d_outputs].map(|input| input.slice::<T>());
        let Unroll { cell, reversed } = self.0;
        let width = cell.gates() * units;
        let products_len = d_products.len() / steps;
        d_hidden.fill(T::zero());
        match d_last_cell {
            Some(last) => d_cell.copy_from_slice(last.slice()),
            None => d_cell.fill(T::zero()),
        }
        let weight = Weight::new(Matrix::new(weight, width, units, units), steps, batch)?;

        for step in 0..steps {
            let time = if reversed { step } else { steps - 1 - step };
            let d_inputs = piece_mut(d_inputs, time, batch * width);
            let d_products = piece_mut(d_products, time, products_len);
            let parts = (&mut *d_inputs, &mut *d_products, &mut *d_hidden, &mut *d_cell);
            parallel::rows(batch, width * GATE_COST / 2, parts, |rows, (d_inputs, d_products, d_hidden, d_cell)| {
                for (index, row) in rows.map(|row| time * batch + row).enumerate() {
                    let (d_input, d_hidden) = (piece_mut(d_inputs, index, width), piece_mut(d_hidden, index, units));
                    d_hidden.iter_mut().zip(piece(d_outputs, row, units)).for_each(|(sum, &more)| *sum = *sum + more);
                    let gates = piece(gates, row, width);
                    let kept = || (piece(previous, row, units), piece(memos, row, units));
                    match cell {
                        Cell::Tanh | Cell::Relu => plain(cell, gates, d_hidden, d_input),
                        Cell::Gru => gru(gates, kept(), d_hidden, d_input, piece_mut(d_products, index, width)),
                        Cell::Lstm => lstm(gates, kept(), d_hidden, piece_mut(d_cell, index, units), d_input),
                    }
                }
                Ok(())
            })?;
            // Only a GRU's hidden state reaches the next one without passing through the weight.
            let (start, d_products) =
                if cell == Cell::Gru { (Start::Destination, d_products) } else { (Start::Zero, d_inputs) };
            weight.apply(batch, d_products, start, d_hidden)?;
        }
        Ok(())
    }
}

/// The derivative of the sigmoid, from its value.
#[inline(always)]
fn sigmoid_slope<T: Gate>(value: T) -> T {
    value * (T::one() - value)
}

/// The derivative of tanh, from its value.
#[inline(always)]
fn tanh_slope<T: Gate>(value: T) -> T {
    T::one() - value * value
}

fn plain<T: Gate>(cell: Cell, hidden: &[T], d_hidden: &[T], d_input: &mut [T]) {
    for ((d_input, &d_hidden), &hidden) in d_input.iter_mut().zip(d_hidden).zip(hidden) {
        *d_input = match cell {
            Cell::Relu if hidden <= T::zero() => T::zero(),
            Cell::Relu => d_hidden,
            _ => d_hidden * tanh_slope(hidden),
        };
    }
}

fn gru<T: Gate>(
    gates: &[T],
    (previous, unscaled): (&[T], &[T]),
    d_hidden: &mut [T],
    d_input: &mut [T],
    d_product: &mut [T],
) {
    let units = d_hidden.len();
    vectorized!({
        let [reset, update, candidate] = gates_of(gates, units);
        let [d_reset, d_update, d_candidate] = gates_of_mut(d_input, units);
        let previous = &previous[..units];
        let unscaled = &unscaled[..units];
        let d_unscaled = piece_mut(d_product, 2, units);
        for unit in 0..units {
            d_update[unit] = d_hidden[unit] * (previous[unit] - candidate[unit]) * sigmoid_slope(update[unit]);
            d_candidate[unit] = d_hidden[unit] * (T::one() - update[unit]) * tanh_slope(candidate[unit]);
        }
        for unit in 0..units {
            d_reset[unit] = d_candidate[unit] * unscaled[unit] * sigmoid_slope(reset[unit]);
            d_unscaled[unit] = d_candidate[unit] * reset[unit];
            d_hidden[unit] = d_hidden[unit] * update[unit];
        }
    });
    d_product[..2 * units].copy_from_slice(&d_input[..2 * units]);
}

fn lstm<T: Gate>(gates: &[T], (previous, cell): (&[T], &[T]), d_hidden: &[T], d_cell: &mut [T], d_input: &mut [T]) {
    vectorized!({
        let units = d_hidden.len();
        let [admit, forget, candidate, emit] = gates_of(gates, units);
        let [d_admit, d_forget, d_candidate, d_emit] = gates_of_mut(d_input, units);
        let previous = &previous[..units];
        let cell = &cell[..units];
        let d_cell = &mut d_cell[..units];
        for unit in 0..units {
            let squashed = tanh(cell[unit]);
            d_emit[unit] = d_hidden[unit] * squashed * sigmoid_slope(emit[unit]);
            d_cell[unit] = d_cell[unit] + d_hidden[unit] * emit[unit] * tanh_slope(squashed);
        }
        for unit in 0..units {
            d_admit[unit] = d_cell[unit] * candidate[unit] * sigmoid_slope(admit[unit]);
            d_candidate[unit] = d_cell[unit] * admit[unit] * tanh_slope(candidate[unit]);
        }
        for unit in 0..units {
            d_forget[unit] = d_cell[unit] * previous[unit] * sigmoid_slope(forget[unit]);
            d_cell[unit] = d_cell[unit] * forget[unit];
        }
    });
}
