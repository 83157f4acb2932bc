//! An optimizer's step, as one pass over a parameter, its gradient and its moments.

use num_traits::Float;
use tenon_core::{DType, Element, Inputs, Kernel, Output, Result};

use crate::{parallel, vectorized};

#[derive(Clone, Copy)]
pub enum Method {
    Sgd {
        momentum: f64,
        nesterov: bool,
    },
    /// With `decoupled`, the decay shrinks the parameter and stays out of the moments.
    Adam {
        betas: [f64; 2],
        eps: f64,
        decoupled: bool,
    },
    RmsProp {
        alpha: f64,
        eps: f64,
        momentum: f64,
    },
}

impl Method {
    /// PyTorch's names for what the method remembers of each element.
    pub fn moments(self) -> &'static [&'static str] {
        match self {
            Method::Sgd { momentum: 0.0, .. } => &[],
            Method::Sgd { .. } => &["momentum_buffer"],
            Method::Adam { .. } => &["exp_avg", "exp_avg_sq"],
            Method::RmsProp { momentum: 0.0, .. } => &["square_avg"],
            Method::RmsProp { .. } => &["square_avg", "momentum_buffer"],
        }
    }
}

/// Reads a gradient, and updates the parameter and then each moment. All are contiguous, and f32 or f64.
pub struct Descent {
    pub method: Method,
    pub rate: f64,
    pub weight_decay: f64,
    /// Counted from 1.
    pub step: i64,
}

impl Kernel for Descent {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        match inputs[0].dtype() {
            DType::F32 => self.share_out::<f32>(inputs[0].slice(), outputs),
            _ => self.share_out::<f64>(inputs[0].slice(), outputs),
        }
    }
}

impl Descent {
    fn share_out<T: Element + Float>(&self, grad: &[T], outputs: &mut [Output<'_>]) -> Result<()> {
        let mut slices = outputs.iter_mut().map(Output::slice_mut::<T>);
        // A moment that the method lacks is empty, and so is every part of it.
        let mut next = || slices.next().unwrap_or_default();
        parallel::rows(grad.len(), 8, (next(), next(), next()), |range, (parameter, first, second)| {
            vectorized!(self.update(&grad[range], parameter, first, second));
            Ok(())
        })
    }

    #[inline(always)]
    fn update<T: Float>(&self, grad: &[T], parameter: &mut [T], first: &mut [T], second: &mut [T]) {
        let of = |value: f64| T::from(value).expect("floats convert");
        let is_decoupled = matches!(self.method, Method::Adam { decoupled: true, .. });
        let (rate, decay) = (of(self.rate), of(if is_decoupled { 0.0 } else { self.weight_decay }));
        let elements = parameter.iter_mut().zip(grad).map(|(x, &g)| (g + decay * *x, x));
        match self.method {
            Method::Sgd { momentum: 0.0, .. } => elements.for_each(|(g, x)| *x = *x - rate * g),
            Method::Sgd { momentum, nesterov } => {
                let momentum = of(momentum);
                for ((g, x), velocity) in elements.zip(first) {
                    *velocity = momentum * *velocity + g;
                    *x = *x - rate * if nesterov { g + momentum * *velocity } else { *velocity };
                }
            }
            Method::Adam { betas, eps, decoupled } => {
                let [first_bias, second_bias] = betas.map(|beta| 1.0 - beta.powf(self.step as f64));
                let (step, unbias, eps) = (of(self.rate / first_bias), of(second_bias.sqrt().recip()), of(eps));
                let shrink = of(if decoupled { 1.0 - self.rate * self.weight_decay } else { 1.0 });
                let (first_pull, second_pull) = (of(1.0 - betas[0]), of(1.0 - betas[1]));
                for (((g, x), mean), square) in elements.zip(first).zip(second) {
                    *mean = *mean + first_pull * (g - *mean);
                    *square = *square + second_pull * (g * g - *square);
                    *x = shrink * *x - step * *mean / (square.sqrt() * unbias + eps);
                }
            }
            Method::RmsProp { alpha, eps, momentum } => {
                let (pull, eps, carry) = (of(1.0 - alpha), of(eps), of(momentum));
                let scaled = elements.zip(first).map(|((g, x), square)| {
                    *square = *square + pull * (g * g - *square);
                    (g / (square.sqrt() + eps), x)
                });
                if momentum == 0.0 {
                    return scaled.for_each(|(g, x)| *x = *x - rate * g);
                }
                for ((g, x), velocity) in scaled.zip(second) {
                    *velocity = carry * *velocity + g;
                    *x = *x - rate * *velocity;
                }
            }
        }
    }
}
