//! The three primitives of convolution. The gradients of each are the other two.

use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::pixels::{Bounds, DepthwiseConvolution};
use tenon_narrow::HalfConvolution;

use super::Sweep;
use super::planes::{as_pixels, over_pixels};
use crate::ops::prelude::*;

/// A convolution, plain or transposed, whose shapes have been checked.
#[derive(Clone, Copy)]
pub(super) struct Filtering {
    geometry: Geometry,
    transposed: bool,
}

/// The dtype that sums of products of `dtype` are worked out in. Integers wrap, so a wider one gives the same bits.
pub(super) fn working(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_integer() && dtype.size() == 8 => DType::I64,
        _ if dtype.is_integer() => DType::I32,
        _ => dtype,
    }
}

impl Filtering {
    /// Checks all but the spatial sizes of `input`, which `sweep` turns into the window's way.
    pub fn new(
        input: &Tensor,
        weight: &Tensor,
        groups: i64,
        transposed: bool,
        sweep: impl FnOnce(&[i64]) -> Result<Sweep>,
    ) -> Result<Filtering> {
        ensure!(groups > 0, Argument, "groups must be positive, not {groups}");
        ensure!(
            weight.rank() >= 3 && input.rank() == weight.rank(),
            Shape,
            "the input {input:?} and the weight {weight:?} must have the same rank, from 3 to 5"
        );
        let (batch, filters, channels) = (input.sizes()[0], weight.sizes()[0], weight.sizes()[1]);
        ensure!(
            filters >= groups && filters % groups == 0,
            Shape,
            "{groups} groups do not divide the first dimension of the weight {weight:?}"
        );
        let expected = if transposed { filters } else { channels * groups };
        ensure!(
            input.sizes()[1] == expected,
            Shape,
            "the weight {weight:?} in {groups} groups needs {expected} input channels, but the input is {input:?}"
        );
        ensure!(
            input.numel() > 0 || batch * expected == 0,
            Shape,
            "only the batch or channels of {input:?} may be empty"
        );
        check::same_dtype(input, weight)?;
        ensure!(input.dtype() != DType::Bool, DType, "cannot convolve {input:?}");
        let sweep = sweep(&input.sizes()[2..])?;
        let taps = sweep.taps();
        ensure!(weight.sizes()[2..] == *taps, Shape, "the weight {weight:?} does not have the kernel size {taps:?}");
        let [batch, groups, channels, filters] = [batch, groups, channels, filters / groups].map(|size| size as usize);
        Ok(Filtering { geometry: Geometry { sweep, batch, groups, channels, filters }, transposed })
    }

    pub fn output(&self, input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        if let Some(bias) = bias {
            let channels = self.output_sizes()[1];
            ensure!(bias.sizes() == [channels], Shape, "the bias {bias:?} must have the shape [{channels}]");
            check::same_dtype(input, bias)?;
        }
        find(self.geometry, self.sides()[1], input, weight, bias)
    }

    pub fn output_sizes(&self) -> Dims {
        sizes(&self.geometry, self.sides()[1])
    }

    pub fn input_gradient(&self, grad: &Tensor, weight: &Tensor) -> Result<Tensor> {
        find(self.geometry, self.sides()[0], grad, &weight.conj()?, None)
    }

    pub fn weight_gradient(&self, grad: &Tensor, input: &Tensor) -> Result<Tensor> {
        match self.transposed {
            false => find(self.geometry, Sought::Weights, &input.conj()?, grad, None),
            true => find(self.geometry, Sought::Weights, grad, &input.conj()?, None),
        }
    }

    /// What the input and the output are to the window.
    fn sides(&self) -> [Sought; 2] {
        if self.transposed { [Sought::Features, Sought::Image] } else { [Sought::Image, Sought::Features] }
    }
}

pub(super) fn bias_gradient(grad: &Tensor) -> Result<Tensor> {
    let others: Dims = (0..grad.rank() as i64).filter(|&dim| dim != 1).collect();
    grad.sum_dims(Some(&others))
}

fn sizes(geometry: &Geometry, of: Sought) -> Dims {
    let Geometry { sweep, batch, groups, channels, filters } = geometry;
    let (leading, spatial) = match of {
        Sought::Features => ([*batch, groups * filters], sweep.positions()),
        Sought::Image => ([*batch, groups * channels], sweep.image()),
        Sought::Weights => ([groups * filters, *channels], sweep.taps()),
    };
    leading.into_iter().map(|size| size as i64).chain(spatial).collect()
}

fn find(geometry: Geometry, sought: Sought, first: &Tensor, second: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let dtype = first.dtype();
    if working(dtype) != dtype {
        let widen = |tensor: &Tensor| tensor.to_dtype(working(dtype));
        let bias = bias.map(widen).transpose()?;
        return find(geometry, sought, &widen(first)?, &widen(second)?, bias.as_ref())?.to_dtype(dtype);
    }
    let kernel = Convolution { geometry, sought };
    let call = Call::named("convolution");
    let inputs = [Some(first), Some(second), bias];
    let sizes = sizes(&geometry, sought);
    let has_terms = first.numel() > 0 && second.numel() > 0 && !sizes.contains(&0);
    let is_depthwise = (sought, geometry.channels, geometry.filters) == (Sought::Features, 1, 1);
    let pixels = if is_depthwise && has_terms && first.rank() == 4 { as_pixels(first)? } else { None };
    let found = match pixels {
        Some(pixels) => call.composed(inputs, || {
            let kernel = DepthwiseConvolution { sweep: geometry.sweep, bounds: Bounds::NONE };
            over_pixels(&kernel, &[Some(&pixels), Some(&second.flatten_with(1, 3)?.t()?), bias, None, None], &sizes)
        }),
        None if dtype.is_half() && has_terms => call.primitive(&HalfConvolution(kernel), inputs).output(&sizes, dtype),
        None => call.primitive(&kernel, inputs).widened().output(&sizes, dtype),
    };
    found?.gradient(Keep::OTHERS, move |b, index| {
        let filtering = Filtering { geometry, transposed: sought == Sought::Image };
        // The gradient of either factor takes the other.
        let other = || b.input(1 - index);
        match (sought, index) {
            (Sought::Weights, 0) => find(geometry, Sought::Image, &other()?.conj()?, b.grad, None),
            (Sought::Weights, _) => find(geometry, Sought::Features, &other()?.conj()?, b.grad, None),
            (_, 0) => filtering.input_gradient(b.grad, &other()?),
            (_, 1) => filtering.weight_gradient(b.grad, &other()?),
            _ => bias_gradient(b.grad),
        }
    })
}
