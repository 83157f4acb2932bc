//! Sums and means of real floats, which are right even where a partial sum overflows.

use tenon_core::{Element, Input, Inputs, Kernel, Output, Result, with_dtype};

use super::{Reduce, SUM};
use crate::real::{Real, all_finite};
use crate::rescaled::Rescaled;
use crate::strided::{Axes, Axis};
use crate::{parallel, vectorized};

/// What [`Reduce`] gives for [`SUM`] in f32 or f64, over a `divisor`.
#[derive(Clone, Debug, PartialEq)]
pub struct Total {
    pub axes: u64,
    pub divisor: i64,
}

impl Kernel for Total {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        Reduce { monoid: &SUM, axes: self.axes }.run(inputs, outputs)?;
        with_dtype!(outputs[0].dtype(), T in floats => self.finish::<T>(inputs[0], outputs[0].slice_mut()))
    }
}

impl Total {
    #[inline]
    fn finish<T: Real>(&self, input: Input<'_>, totals: &mut [T]) -> Result<()> {
        match totals {
            // A small sum would take a tenth longer through the loop.
            [only] if only.is_finite() => *only /= self.divisor.cast::<T>(),
            _ => return self.finish_each(input, totals),
        }
        Ok(())
    }

    #[inline(never)]
    fn finish_each<T: Real>(&self, input: Input<'_>, totals: &mut [T]) -> Result<()> {
        parallel::rows(totals.len(), 1, totals, |results, totals| {
            let is_finite = vectorized!({
                if self.divisor != 1 {
                    let divisor = self.divisor.cast::<T>();
                    totals.iter_mut().for_each(|total| *total /= divisor);
                }
                all_finite(totals)
            });
            if is_finite || !input.dtype().is_float() {
                return Ok(());
            }
            with_dtype!(input.dtype(), Source in floats | halves => {
                for (result, total) in results.zip(totals).filter(|(_, total)| !total.is_finite()) {
                    if let Some(sum) = self.unbounded_sum::<Source, T>(input, result) {
                        *total = (sum / Rescaled::of(self.divisor)).rounded();
                    }
                }
                Ok(())
            })
        })
    }

    /// The sum behind the `result`th output, if every term is finite as a `T`.
    #[cold]
    fn unbounded_sum<Source: Element, T: Real>(&self, input: Input<'_>, mut result: usize) -> Option<Rescaled> {
        let is_reduced = |axis: &usize| self.axes >> axis & 1 == 1;
        let inner_first = (0..input.sizes().len()).rev();
        let stride = |axis: usize| input.strides()[axis] as isize * size_of::<Source>() as isize;
        let mut origin = 0;
        for axis in inner_first.clone().filter(|axis| !is_reduced(axis)) {
            origin += (result % input.size(axis)) as isize * stride(axis);
            result /= input.size(axis);
        }
        let reduced =
            inner_first.filter(is_reduced).map(|axis| Axis { size: input.size(axis), strides: [stride(axis)] });
        let mut lines = Axes::merged(reduced);
        let along = lines.take(0);
        let mut sum = Rescaled::ZERO;
        for line in 0..lines.count() {
            let start = origin + lines.offsets(line)[0];
            for position in 0..along.size {
                let element = input.data().wrapping_offset(start + position as isize * along.strides[0]);
                // SAFETY: each coordinate is within its size, and `Source` is the input's type.
                let term = unsafe { element.cast::<Source>().read() }.cast::<T>();
                if !term.is_finite() {
                    return None;
                }
                sum = sum + Rescaled::of(term);
            }
        }
        Some(sum)
    }
}
