//! The gamma distribution.

use tenon_core::{Inputs, Kernel, Nature, Output, Result, with_dtype};

use super::Source;
use super::discrete::check_each;
use super::philox::Stream;
use super::real::{Real, exponential, normal_pair};
use crate::strided::generate;

/// Draws at the rate 1 with the shapes in its input, which is f32 or f64. None is under the least normal number.
#[derive(Clone, Debug, PartialEq)]
pub struct Gamma(pub Source);

impl Kernel for Gamma {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.draw(inputs[0].slice::<T>(), &mut outputs[0]))
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

impl Gamma {
    fn draw<T: Real>(&self, shapes: &[T], output: &mut Output<'_>) -> Result<()> {
        check_each(shapes, |shape| shape >= 0.0, "is not a shape: it must be zero or more")?;
        let stream = self.0.reserve(4 * shapes.len());
        let least = T::min_positive_value().cast::<f64>();
        generate(output, 64, &|start, draws: &mut [f64]| {
            for (draw, index) in draws.iter_mut().zip(start..) {
                *draw = gamma(shapes[index].cast(), stream, index).max(least);
            }
        })
    }
}

/// The method of Marsaglia and Tsang (2000). A shape under 1 is raised by 1, and its draw then shrunk.
fn gamma(shape: f64, stream: Stream, index: usize) -> f64 {
    if shape == f64::INFINITY {
        return shape;
    }
    let centre = if shape < 1.0 { shape + 2.0 / 3.0 } else { shape - 1.0 / 3.0 };
    let spread = 1.0 / (3.0 * centre.sqrt());
    let attempt = |attempt: u64| {
        let [normal, _] = normal_pair::<f64>(&stream.block(index, 2 * attempt));
        let block = stream.block(index, 2 * attempt + 1);
        let step = spread * normal;
        let square = normal * normal;
        let uniform = f64::positive_unit(&block);
        let growth = step * (3.0 + step * (3.0 + step));
        let is_under_curve = || libm::log(uniform) < 0.5 * square + centre * (3.0 * libm::log1p(step) - growth);
        let is_taken = step > -1.0 && (uniform < 1.0 - 0.0331 * square * square || is_under_curve());
        let shrinking = if shape < 1.0 { libm::exp(-exponential::<f64>(&block[2..]) / shape) } else { 1.0 };
        is_taken.then(|| centre * (1.0 + step).powi(3) * shrinking)
    };
    (0..).find_map(attempt).expect("most attempts succeed")
}
