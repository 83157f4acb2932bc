//! Recurrent layers. A state that is left out starts as zeros.

use tenon_core::{Result, ensure};
use tenon_engine::{Options, Tensor, ops};

use super::{Arguments, Layer, Parts, check_probability};

const MOST_STACKED: i64 = 1024;

/// The shape of a stack of recurrent layers.
#[derive(Clone, Copy)]
struct Stack {
    hidden_size: i64,
    layers: i64,
    bias: bool,
    batch_first: bool,
    dropout: f64,
    bidirectional: bool,
}

impl Parts {
    /// The weights, and then the biases, of one cell with `gates` gates.
    fn cell(&mut self, suffix: &str, gates: i64, input_size: i64, hidden_size: i64, bias: bool) -> Result<()> {
        ensure!(hidden_size > 0, Argument, "the hidden size {hidden_size} is not positive");
        let rows = hidden_size.saturating_mul(gates);
        let shapes = [
            ("weight_ih", &[rows, input_size][..]),
            ("weight_hh", &[rows, hidden_size]),
            ("bias_ih", &[rows]),
            ("bias_hh", &[rows]),
        ];
        let shapes = shapes.iter().take(if bias { 4 } else { 2 });
        for (name, sizes) in shapes {
            self.uniform(&format!("{name}{suffix}"), sizes, hidden_size as f64)?;
        }
        Ok(())
    }
}

impl Stack {
    fn directions(self) -> i64 {
        1 + i64::from(self.bidirectional)
    }

    fn parts(self, kind: &str, gates: i64, input_size: i64, options: Options) -> Result<Parts> {
        let Stack { hidden_size, layers, bias, dropout, .. } = self;
        check_probability(dropout)?;
        ensure!(layers > 0, Argument, "the number of layers, {layers}, is not positive");
        ensure!(layers <= MOST_STACKED, Limit, "{layers} layers are over the limit of {MOST_STACKED}");
        let mut parts = Parts::new(format!("{kind}({input_size}, {hidden_size}, layers={layers})"), options);
        for layer in 0..layers {
            let width = if layer == 0 { input_size } else { hidden_size * self.directions() };
            for direction in &["", "_reverse"][..self.directions() as usize] {
                parts.cell(&format!("_l{layer}{direction}"), gates, width, hidden_size, bias)?;
            }
        }
        Ok(parts)
    }

    fn state(self, arguments: &Arguments<'_>, index: usize) -> Result<Tensor> {
        let input = arguments.input;
        ensure!(input.rank() == 3, Shape, "the input {input:?} needs a sequence, a batch and a feature dimension");
        let batch = input.sizes()[usize::from(!self.batch_first)];
        state(arguments, index, &[self.layers * self.directions(), batch, self.hidden_size])
    }
}

fn state(arguments: &Arguments<'_>, index: usize, sizes: &[i64]) -> Result<Tensor> {
    arguments.other(index).cloned().map_or_else(|| ops::zeros_with(sizes, arguments.input.options()), Ok)
}

impl Layer {
    /// One step of an LSTM: from `input`, `h` and `c` to the next `h` and `c`.
    pub fn lstm_cell(input_size: i64, hidden_size: i64, bias: bool, options: impl Into<Options>) -> Result<Layer> {
        let mut parts = Parts::new(format!("LSTMCell({input_size}, {hidden_size})"), options);
        parts.cell("", 4, input_size, hidden_size, bias)?;
        Ok(parts.finish(3, move |arguments| {
            let weights = arguments.tensors;
            let sizes = [arguments.input.size(0)?, hidden_size];
            let states = [state(arguments, 0, &sizes)?, state(arguments, 1, &sizes)?];
            let (h, c) = ops::lstm_cell_with(
                arguments.input,
                &states,
                &weights[0],
                &weights[1],
                weights.get(2),
                weights.get(3),
            )?;
            Ok(vec![h, c])
        }))
    }

    /// From a batch of sequences, `h` and `c` to the outputs and the last `h` and `c`.
    pub fn lstm(
        input_size: i64,
        hidden_size: i64,
        layers: i64,
        bias: bool,
        batch_first: bool,
        dropout: f64,
        bidirectional: bool,
        options: impl Into<Options>,
    ) -> Result<Layer> {
        let stack = Stack { hidden_size, layers, bias, batch_first, dropout, bidirectional };
        let parts = stack.parts("LSTM", 4, input_size, options.into())?;
        Ok(parts.finish(3, move |arguments @ &Arguments { input, tensors, is_training, .. }| {
            let states = [stack.state(arguments, 0)?, stack.state(arguments, 1)?];
            let outputs =
                ops::lstm(input, &states, tensors, bias, layers, dropout, is_training, bidirectional, batch_first)?;
            Ok(<[Tensor; 3]>::from(outputs).into())
        }))
    }

    /// From a batch of sequences and `h` to the outputs and the last `h`.
    pub fn gru(
        input_size: i64,
        hidden_size: i64,
        layers: i64,
        bias: bool,
        batch_first: bool,
        dropout: f64,
        bidirectional: bool,
        options: impl Into<Options>,
    ) -> Result<Layer> {
        let stack = Stack { hidden_size, layers, bias, batch_first, dropout, bidirectional };
        let parts = stack.parts("GRU", 3, input_size, options.into())?;
        Ok(parts.finish(2, move |arguments @ &Arguments { input, tensors, is_training, .. }| {
            let state = stack.state(arguments, 0)?;
            let outputs =
                ops::gru(input, &state, tensors, bias, layers, dropout, is_training, bidirectional, batch_first)?;
            Ok(<[Tensor; 2]>::from(outputs).into())
        }))
    }
}
