//! `RNN`, `GRU` and `LSTM`.

use tenon_cpu::recurrent::Cell;

use crate::ops::nn::{Activation, Kind, Layer, State, Weights};
use crate::ops::prelude::*;

/// Which way a recurrent layer runs through time.
#[mode]
pub enum Direction {
    /// From the first step to the last.
    Forward,
    /// From the last step to the first.
    Reverse,
    /// Both ways, each with weights of its own.
    Bidirectional,
}

const ACTIVATIONS: &str = "Relu, Tanh, Sigmoid, Softsign, Softplus, Elu, LeakyRelu, ThresholdedRelu, Affine, ScaledTanh \
                           or HardSigmoid";

/// Reads comma-separated `names`. Those that have an alpha or a beta take the next in the list, or ONNX's default.
fn parse_activations(names: &str, alphas: Option<&[f64]>, betas: Option<&[f64]>) -> Result<Vec<Activation>> {
    let [mut alphas, mut betas] = [alphas, betas].map(|values| values.unwrap_or_default().iter().copied());
    let mut alpha = |default| alphas.next().unwrap_or(default);
    let mut beta = |default| betas.next().unwrap_or(default);
    let parse = |name: &str| {
        Ok(match &*name.trim().to_ascii_lowercase() {
            "relu" => Activation::Relu,
            "tanh" => Activation::Tanh,
            "sigmoid" => Activation::Sigmoid,
            "softsign" => Activation::Softsign,
            "softplus" => Activation::Softplus,
            "elu" => Activation::Elu { alpha: alpha(1.0) },
            "leakyrelu" => Activation::LeakyRelu { alpha: alpha(0.01) },
            "thresholdedrelu" => Activation::ThresholdedRelu { alpha: alpha(1.0) },
            "affine" => Activation::Affine { alpha: alpha(1.0), beta: beta(0.0) },
            "scaledtanh" => Activation::ScaledTanh { alpha: alpha(1.0), beta: beta(1.0) },
            "hardsigmoid" => Activation::HardSigmoid { alpha: alpha(0.2), beta: beta(0.5) },
            _ => bail!(Argument, "unknown activation {name:?}: expected {ACTIVATIONS}"),
        })
    };
    names.split(',').map(parse).collect()
}

/// `whole` with its equal parts along the first dimension taken in `order`.
fn reordered(whole: &Tensor, order: &[i64]) -> Result<Tensor> {
    if order.is_sorted() {
        return Ok(whole.clone());
    }
    let rows = whole.sizes()[0] / order.len() as i64;
    ops::cat(&order.iter().map(|part| whole.narrow(0, part * rows, rows)).collect::<Result<Vec<_>>>()?)
}

/// What the three operators share.
struct Node<'a> {
    x: &'a Tensor,
    w: &'a Tensor,
    r: &'a Tensor,
    b: Option<&'a Tensor>,
    sequence_lens: Option<&'a Tensor>,
    initial_h: Option<&'a Tensor>,
    activations: Option<Vec<Activation>>,
    clip: Option<f64>,
    direction: Direction,
    hidden_size: Option<i64>,
    layout: i64,
}

impl Node<'_> {
    fn run(&self, model: Layer, initial_c: Option<&Tensor>, p: Option<&Tensor>) -> Result<(Tensor, State)> {
        let Node { x, r, layout, .. } = *self;
        ensure!(matches!(layout, 0 | 1), Argument, "layout must be 0 or 1, not {layout}");
        check::rank(x, 3, "x")?;
        check::float(x, "x")?;
        check::rank(r, 3, "r")?;
        let layers = self.layers(model)?;
        let x = x.transpose(0, layout)?;
        let [steps, batch, features] = [0, 1, 2].map(|axis| x.sizes()[axis]);
        let units = r.sizes()[2];
        let hidden_size = self.hidden_size.unwrap_or(units);
        ensure!(hidden_size == units, Shape, "hidden_size {hidden_size} does not fit r, which is {r:?}");
        let count = layers.len() as i64;
        let rows = model.kind.gates() * units;
        let state_sizes = if layout == 0 { [count, batch, units] } else { [batch, count, units] };
        let expected: [(_, _, &[i64]); 7] = [
            ("w", Some(self.w), &[count, rows, features]),
            ("r", Some(r), &[count, rows, units]),
            ("b", self.b, &[count, 2 * rows]),
            ("p", p, &[count, 3 * units]),
            ("sequence_lens", self.sequence_lens, &[batch]),
            ("initial_h", self.initial_h, &state_sizes),
            ("initial_c", initial_c, &state_sizes),
        ];
        for (name, tensor, sizes) in expected {
            let Some(tensor) = tensor else { continue };
            ensure!(tensor.sizes() == sizes, Shape, "{name} must have the shape {sizes:?}, but is {tensor:?}");
        }

        let or_zeros =
            |state: Option<&Tensor>| state.cloned().map_or_else(|| ops::zeros_with(&state_sizes, x.options()), Ok);
        let cell = matches!(model.kind, Kind::Lstm { .. }).then(|| or_zeros(initial_c)).transpose()?;
        let first = State { hidden: or_zeros(self.initial_h)?, cell };
        let lengths = self.lengths(steps)?;
        let run = |(layer, index): (Layer, i64)| {
            layer.run(&self.weights(layer.kind, index, p)?, &x, &first.select(layout, index)?, lengths.as_ref())
        };
        let (outputs, lasts): (Vec<_>, Vec<_>) = layers.into_iter().zip(0..).map(run).collect::<Result<_>>()?;
        let y = if let [only] = &outputs[..] { only.unsqueeze(1)? } else { ops::stack_with(&outputs, 1)? };
        Ok((if layout == 0 { y } else { y.permute(&[2, 0, 1, 3])? }, State::stack(&lasts, layout)?))
    }

    /// A layer for each direction.
    fn layers(&self, model: Layer) -> Result<Vec<Layer>> {
        let Node { clip, direction, .. } = *self;
        ensure!(clip.is_none_or(|bound| bound >= 0.0), Argument, "clip must not be negative, but is {clip:?}");
        let reversals: &[bool] = match direction {
            Direction::Forward => &[false],
            Direction::Reverse => &[true],
            Direction::Bidirectional => &[false, true],
        };
        let mut layers: Vec<_> = reversals.iter().map(|&reversed| Layer { clip, reversed, ..model }).collect();
        if let Some(activations) = &self.activations {
            let each = (model.kind.gates() as usize - 1).max(1);
            // ONNX's own default for RNN names two activations, whatever the direction.
            let fits = activations.len() == each * layers.len() || each == 1 && activations.len() == 2;
            ensure!(fits, Argument, "activations needs {} names, not {}", each * layers.len(), activations.len());
            for (layer, own) in layers.iter_mut().zip(activations.chunks(each)) {
                layer.activations[..each].copy_from_slice(own);
            }
        }
        Ok(layers)
    }

    /// One direction's weights, with the gates in PyTorch's order.
    fn weights(&self, kind: Kind, direction: i64, p: Option<&Tensor>) -> Result<Weights> {
        let order: &[i64] = match kind {
            Kind::Plain => &[0],
            Kind::Gru { .. } => &[1, 0, 2],
            Kind::Lstm { .. } => &[0, 2, 3, 1],
        };
        let rows = self.w.sizes()[1];
        let bias =
            |half| self.b.map(|b| reordered(&b.select(0, direction)?.narrow(0, half * rows, rows)?, order)).transpose();
        Ok(Weights {
            input: reordered(&self.w.select(0, direction)?, order)?,
            hidden: reordered(&self.r.select(0, direction)?, order)?,
            input_bias: bias(0)?,
            hidden_bias: bias(1)?,
            projection: None,
            peepholes: p.map(|p| reordered(&p.select(0, direction)?, &[0, 2, 1])).transpose()?,
        })
    }

    /// The length of each sequence, unless all of them have every step.
    fn lengths(&self, steps: i64) -> Result<Option<Tensor>> {
        let Some(lengths) = self.sequence_lens else { return Ok(None) };
        ensure!(lengths.dtype().is_integer(), DType, "sequence_lens must be an integer tensor, but is {lengths:?}");
        let values = lengths.to_vec::<i64>()?;
        if let Some(length) = values.iter().find(|length| !(0..=steps).contains(length)) {
            bail!(Argument, "the sequence length {length} is not between 0 and {steps}");
        }
        values.iter().any(|&length| length < steps).then(|| lengths.to_dtype(DType::I64)).transpose()
    }
}

/// ONNX's `RNN`: every hidden state as `[time, directions, batch, units]`, and the last ones. `activations` is
/// comma-separated. Steps past a sequence's length give zeros, and `layout` 1 puts the batch first throughout.
#[op(returns(y, y_h))]
pub fn onnx_rnn(
    x: &Tensor,
    w: &Tensor,
    r: &Tensor,
    #[default(None)] b: Option<&Tensor>,
    #[default(None)] sequence_lens: Option<&Tensor>,
    #[default(None)] initial_h: Option<&Tensor>,
    #[default(None)] activation_alpha: Option<&[f64]>,
    #[default(None)] activation_beta: Option<&[f64]>,
    #[default(None)] activations: Option<&str>,
    #[default(None)] clip: Option<f64>,
    #[default(Direction::Forward)] direction: Direction,
    #[default(None)] hidden_size: Option<i64>,
    #[default(0)] layout: i64,
) -> Result<(Tensor, Tensor)> {
    let activations =
        activations.map(|names| parse_activations(names, activation_alpha, activation_beta)).transpose()?;
    let node = Node { x, w, r, b, sequence_lens, initial_h, activations, clip, direction, hidden_size, layout };
    let (y, last) = node.run(Layer::usual(Cell::Tanh), None, None)?;
    Ok((y, last.hidden))
}

/// ONNX's `GRU`, with the conventions of `onnx_rnn`. The weights hold the update gate, the reset gate and the
/// candidate. With `linear_before_reset` the cell is PyTorch's.
#[op(returns(y, y_h))]
pub fn onnx_gru(
    x: &Tensor,
    w: &Tensor,
    r: &Tensor,
    #[default(None)] b: Option<&Tensor>,
    #[default(None)] sequence_lens: Option<&Tensor>,
    #[default(None)] initial_h: Option<&Tensor>,
    #[default(None)] activation_alpha: Option<&[f64]>,
    #[default(None)] activation_beta: Option<&[f64]>,
    #[default(None)] activations: Option<&str>,
    #[default(None)] clip: Option<f64>,
    #[default(Direction::Forward)] direction: Direction,
    #[default(None)] hidden_size: Option<i64>,
    #[default(0)] layout: i64,
    #[default(0)] linear_before_reset: i64,
) -> Result<(Tensor, Tensor)> {
    let activations =
        activations.map(|names| parse_activations(names, activation_alpha, activation_beta)).transpose()?;
    let node = Node { x, w, r, b, sequence_lens, initial_h, activations, clip, direction, hidden_size, layout };
    let kind = Kind::Gru { resets_first: linear_before_reset == 0 };
    let (y, last) = node.run(Layer { kind, ..Layer::usual(Cell::Gru) }, None, None)?;
    Ok((y, last.hidden))
}

/// ONNX's `LSTM`, with the conventions of `onnx_rnn`. The weights hold the input, output and forget gates and the
/// candidate, and `p` the gates' peepholes. With `input_forget` the forget gate is one minus the input gate.
#[op(returns(y, y_h, y_c))]
pub fn onnx_lstm(
    x: &Tensor,
    w: &Tensor,
    r: &Tensor,
    #[default(None)] b: Option<&Tensor>,
    #[default(None)] sequence_lens: Option<&Tensor>,
    #[default(None)] initial_h: Option<&Tensor>,
    #[default(None)] initial_c: Option<&Tensor>,
    #[default(None)] p: Option<&Tensor>,
    #[default(None)] activation_alpha: Option<&[f64]>,
    #[default(None)] activation_beta: Option<&[f64]>,
    #[default(None)] activations: Option<&str>,
    #[default(None)] clip: Option<f64>,
    #[default(Direction::Forward)] direction: Direction,
    #[default(None)] hidden_size: Option<i64>,
    #[default(0)] input_forget: i64,
    #[default(0)] layout: i64,
) -> Result<(Tensor, Tensor, Tensor)> {
    let activations =
        activations.map(|names| parse_activations(names, activation_alpha, activation_beta)).transpose()?;
    let node = Node { x, w, r, b, sequence_lens, initial_h, activations, clip, direction, hidden_size, layout };
    let kind = Kind::Lstm { is_coupled: input_forget != 0 };
    let (y, State { hidden, cell }) = node.run(Layer { kind, ..Layer::usual(Cell::Lstm) }, initial_c, p)?;
    Ok((y, hidden, cell.expect("an LSTM has a cell state")))
}
