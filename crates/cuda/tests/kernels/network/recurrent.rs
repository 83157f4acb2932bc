//! Recurrent layers.

use tenon_core::DType::{self, F32, F64};
use tenon_cpu::recurrent::{Cell, Unroll, UnrollBackward};

use crate::harness::{Array, Dice, Within, compare};

const CELLS: [Cell; 4] = [Cell::Tanh, Cell::Relu, Cell::Gru, Cell::Lstm];

/// `has_extras` gives a GRU its bias, and an LSTM's last cell state a gradient.
fn unroll(kernel: Unroll, dtype: DType, [steps, batch, units]: [i64; 3], has_extras: bool) {
    let mut dice = Dice(23);
    let cell = kernel.cell;
    let is_gru = cell == Cell::Gru;
    let is_lstm = cell == Cell::Lstm;
    let width = cell.gates() as i64 * units;
    let blank = |is_present: bool, sizes: &[i64]| Array::blank(dtype, if is_present { sizes } else { &[0] });
    // The weights are too small to amplify an error, so each step adds those of a product and of a few gates.
    let weight = Array::from_fn(dtype, &[width, units], |_| dice.real() / width as f64);
    let within = Within::RoundingsOfLargest((steps * (units + 8)) as f64);

    let (projected, bias) = (dice.array(dtype, &[steps, batch, width]), dice.array(dtype, &[width]));
    let [hidden, state] = [(); 2].map(|()| dice.array(dtype, &[batch, units]));
    let bias = (is_gru && has_extras).then_some(&bias);
    let inputs = [Some(&projected), Some(&weight), bias, Some(&hidden), is_lstm.then_some(&state)];
    let [_, results] = [1, steps].map(|kept| {
        let outputs = [
            blank(true, &[steps, batch, units]),
            blank(is_lstm, &[batch, units]),
            blank(true, &[kept, batch, width]),
            blank(is_gru || is_lstm, &[kept, batch, units]),
        ];
        compare(&kernel, &inputs, &outputs.each_ref(), within)
    });

    let [previous, d_outputs] = [(); 2].map(|()| dice.array(dtype, &[steps, batch, units]));
    let d_last = (is_lstm && has_extras).then_some(&state);
    let inputs = [Some(&weight), Some(&previous), Some(&results[2]), Some(&results[3]), Some(&d_outputs), d_last];
    let outputs = [
        blank(true, &[steps, batch, width]),
        blank(is_gru, &[steps, batch, width]),
        blank(true, &[batch, units]),
        blank(is_lstm, &[batch, units]),
    ];
    compare(&UnrollBackward(kernel), &inputs, &outputs.each_ref(), within);
}

#[test]
fn every_cell_runs_both_ways() {
    for cell in CELLS {
        unroll(Unroll { cell, reversed: false }, F32, [4, 3, 13], true);
        unroll(Unroll { cell, reversed: true }, F32, [3, 3, 13], false);
        unroll(Unroll { cell, reversed: true }, F64, [2, 1, 1], true);
        unroll(Unroll { cell, reversed: false }, F32, [2, 0, 5], true);
    }
}
