//! Discrete Fourier transforms of any length along one axis.
//!
//! rustfft does the complex transforms. Nothing generic leaves this crate, so it is compiled only here.

mod cache;
mod lines;
mod long;
mod mirror;
mod plan;
mod real;

use num_complex::Complex;
use rustfft::{FftDirection, FftNum};
use tenon_core::{DType, Element, Input, Inputs, Kernel, Output, Result, memory};

use crate::lines::Lines;
use crate::plan::{Plan, Request};

/// Transforms each line along `axis`, and multiplies by `scale`. The dtypes say which transform it is.
///
/// A real input goes forward, to its whole spectrum or to the first `n / 2 + 1` bins. A real output comes back from
/// that many bins, of which the imaginary parts at frequency 0 and at the Nyquist frequency are ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fourier {
    pub axis: usize,
    /// Whether the exponent is negative.
    pub forward: bool,
    pub scale: f64,
}

/// The type of the parts of a complex element.
trait Real: FftNum + Element + num_traits::Float {}

impl Real for f32 {}
impl Real for f64 {}

impl Kernel for Fourier {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        match outputs[0].dtype().to_real() {
            _ if outputs[0].numel() == 0 => Ok(()),
            DType::F32 => self.transform::<f32>(inputs[0], &mut outputs[0]),
            _ => self.transform::<f64>(inputs[0], &mut outputs[0]),
        }
    }
}

impl Fourier {
    fn transform<T: Real>(&self, input: Input<'_>, output: &mut Output<'_>) -> Result<()>
    where
        Complex<T>: Element,
    {
        let [outer, from, inner] = input.around(self.axis);
        let to = output.size(self.axis);
        let scale = self.scale.cast::<T>();
        let (from_real, to_real) = (!input.dtype().is_complex(), !output.dtype().is_complex());
        let direction = if self.forward { FftDirection::Forward } else { FftDirection::Inverse };
        let request = Request { length: from.max(to), direction, is_real: from_real || to_real, rows: None };
        let lines = Lines { outer, inner, from, to };
        if !request.is_real {
            return complex(request, lines, input.slice(), output.slice_mut(), scale);
        }
        let plan = Plan::<T>::get(request)?;
        let workspace = plan.workspace(lines.group());
        if from_real {
            lines.map(input.slice(), output.slice_mut(), workspace, &|signals, spectra, workspace| {
                real::forward(&plan, signals, spectra, workspace, scale)
            })
        } else {
            lines.map(input.slice(), output.slice_mut(), workspace, &|spectra, signals, workspace| {
                real::inverse(&plan, spectra, signals, workspace, scale)
            })
        }
    }
}

fn complex<T: Real>(request: Request, lines: Lines, from: &[Complex<T>], to: &mut [Complex<T>], scale: T) -> Result<()>
where
    Complex<T>: Element,
{
    if let Some(rows) = long::rows(request.length).filter(|_| lines.inner == 1) {
        let plan = Plan::get(Request { rows: Some(rows), ..request })?;
        let length = request.length / rows;
        let mut halfway = memory::scratch(request.length)?;
        let second = Request { length, ..request };
        let columns = Lines { outer: 1, inner: rows, from: length, to: length };
        return from.chunks_exact(request.length).zip(to.chunks_exact_mut(request.length)).try_for_each(
            |(from, to)| {
                long::first_round(&plan, from, &mut halfway)?;
                complex(second, columns, &halfway, to, scale)
            },
        );
    }
    let plan = Plan::<T>::get(request)?;
    lines.map(from, to, plan.workspace(lines.group()), &|from, to, workspace| {
        plan.complex.process_immutable_with_scratch(from, to, workspace);
        if scale != T::one() {
            tenon_cpu::vectorized!(to.iter_mut().for_each(|value| *value = value.scale(scale)));
        }
    })
}
