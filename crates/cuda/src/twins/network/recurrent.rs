//! The time loop of a recurrent layer: one matrix product and one pass over the gates a step.

use tenon_core::Result;
use tenon_cpu::matmul::BatchedMatmul;
use tenon_cpu::recurrent::{Cell, Unroll, UnrollBackward};

use crate::Operand;
use crate::job::{Job, Outcome, Temporary, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Divisor, THREADS};

static RECURRENT: Source = source!("recurrent.cu", AXES, THREADS);

/// One step of a sequence, unless this kind of cell leaves it empty. It may keep only its latest steps.
fn at_time(sequence: Operand<'_>, time: usize) -> Option<Operand<'_>> {
    (sequence.numel() > 0).then(|| sequence.slice((time % sequence.size(0)) as i64))
}

fn in_order(steps: usize, is_descending: bool) -> impl Iterator<Item = usize> {
    (0..steps).map(move |step| if is_descending { steps - 1 - step } else { step })
}

impl Twin for Unroll {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [hiddens, cell_state, gates, memos] = job.outputs();
        if hiddens.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let ([projected, weight], [bias, mut old_hidden, mut old_cell]) = job.named();
        let [steps, batch, units] = hiddens.around(1);
        let sizes = [units, self.cell.gates() * units].map(|size| size as i64);
        let strides = [1, units as i64];
        let transposed_weight = weight.viewed(0, &sizes, &strides);
        let kernel = job.kernel(&RECURRENT, "advance", &[&hiddens.dtype()])?;
        let cell = self.cell as i64;
        let len = batch * units;
        let units = Divisor(units as i64);

        for time in in_order(steps, self.reversed) {
            let [input, gates, memo, hidden] = [projected, gates, memos, hiddens].map(|whole| at_time(whole, time));
            job.run(&BatchedMatmul, &[old_hidden, Some(transposed_weight), bias], gates.as_slice())?;
            let step = [input, old_hidden, old_cell, gates, memo, hidden, Some(cell_state)];
            kernel.launch(Grid::threads(len), &[&cell, &step, &units, &len])?;
            (old_hidden, old_cell) = (hidden, Some(cell_state));
        }
        Ok(Outcome::Launched)
    }
}

impl Twin for UnrollBackward {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [d_inputs, d_products, d_hidden, d_cell] = job.outputs();
        if d_inputs.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let ([weight, previous, gates, memos, d_outputs], [d_last_cell]) = job.named();
        let [steps, batch, units] = d_outputs.around(1);
        let Unroll { cell, reversed } = self.0;
        let dtype = d_hidden.dtype();
        let len = batch * units;
        let units = Divisor(units as i64);
        let kernel = job.kernel(&RECURRENT, "rewind_step", &[&dtype])?;
        // Only a GRU's hidden state reaches the next one without passing through the weight.
        let bypass = (cell == Cell::Gru).then(|| job.temporary(dtype, d_hidden.sizes())).transpose()?;
        let bypass = bypass.as_ref().map(Temporary::operand);
        let d_direct = bypass.unwrap_or(d_cell);

        let mut later_hidden = None;
        let mut later_direct = d_last_cell;
        for time in in_order(steps, !reversed) {
            let [previous, gates, memo, d_output, d_input, d_product] =
                [previous, gates, memos, d_outputs, d_inputs, d_products].map(|whole| at_time(whole, time));
            let inputs = [previous, gates, memo, d_output, later_hidden, later_direct];
            let outputs = [d_input, d_product, Some(d_direct)];
            kernel.launch(Grid::threads(len), &[&(cell as i64), &inputs, &outputs, &units, &len])?;
            job.run(&BatchedMatmul, &[d_product.or(d_input), Some(weight)], &[d_hidden])?;
            (later_hidden, later_direct) = (Some(d_hidden), Some(d_direct));
        }
        if let Some(bypass) = bypass {
            job.kernel(&RECURRENT, "add_to", &[&dtype])?.launch(Grid::threads(len), &[&d_hidden, &bypass, &len])?;
        }
        Ok(Outcome::Launched)
    }
}
