//! Average pooling.

use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, with_dtype};

use super::Regions;
use super::regions::Span;
use super::staged::Staged;
use crate::parallel;

/// What the sum over a region is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divisor {
    /// The number of its taps that are in the image.
    Inside,
    /// The number that are in the image or its padding.
    Padded,
    /// A number other than zero.
    Fixed(i64),
}

impl Divisor {
    #[inline(always)]
    pub(super) fn of(self, [deep, down, across]: [Span; 3]) -> i64 {
        match self {
            // A region that is all padding has a mean of zero.
            Divisor::Inside => (deep.len * down.len * across.len).max(1) as i64,
            Divisor::Padded => (deep.padded_len * down.padded_len * across.padded_len).max(1) as i64,
            Divisor::Fixed(divisor) => divisor,
        }
    }
}

/// Finds the mean of each region. That of i64 is truncated toward zero.
#[derive(Clone)]
pub struct AveragePool {
    pub regions: Regions,
    pub divisor: Divisor,
}

impl Kernel for AveragePool {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (input, output) = (inputs[0], &mut outputs[0]);
        if let Some(staged) = Staged::new(&self.regions, output.dtype()).filter(|_| input.numel() > 0) {
            return staged.means(&self.regions, self.divisor, input.slice(), output.slice_mut());
        }
        match output.dtype() {
            _ if output.numel() == 0 => Ok(()),
            DType::I64 => {
                self.pool::<i64, i64>(input.slice(), output.slice_mut(), i64::wrapping_add, i64::wrapping_div)
            }
            dtype => with_dtype!(dtype, T in floats => {
                self.pool::<T, f64>(input.slice(), output.slice_mut(), |a, b| a + b, |a, b| a / b)
            }),
        }
    }
}

impl AveragePool {
    fn pool<T: Element, Sum: Element>(
        &self,
        input: &[T],
        means: &mut [T],
        add: impl Fn(Sum, Sum) -> Sum + Sync,
        divide: impl Fn(Sum, Sum) -> Sum + Sync,
    ) -> Result<()> {
        let table = self.regions.table()?;
        let (plane, count) = (table.image_len(), table.region_count());
        parallel::rows(means.len() / count, table.cost(), means, |planes, means| {
            for (index, means) in planes.zip(means.chunks_exact_mut(count)) {
                let image = &input[index * plane..][..plane];
                table.for_each_region(|region, spans| {
                    let mut sum = Sum::default();
                    table.for_each_element(spans, |at| sum = add(sum, image[at].cast()));
                    means[region] = divide(sum, self.divisor.of(spans).cast()).cast();
                });
            }
            Ok(())
        })
    }
}

/// Shares each value of its input among the elements of its region.
pub struct AveragePoolAdjoint(pub AveragePool);

impl Kernel for AveragePoolAdjoint {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        if outputs[0].numel() == 0 {
            return Ok(());
        }
        let (table, divisor) = (self.0.regions.table()?, self.0.divisor);
        let (plane, count) = (table.image_len(), table.region_count());
        with_dtype!(outputs[0].dtype(), T in floats => {
            let (means, images) = (inputs[0].slice::<T>(), outputs[0].slice_mut::<T>());
            parallel::rows(images.len() / plane, table.cost(), images, |planes, images| {
                for (index, image) in planes.zip(images.chunks_exact_mut(plane)) {
                    image.fill(0.0);
                    table.for_each_region(|region, spans| {
                        let share = means[index * count + region] / divisor.of(spans) as T;
                        table.for_each_element(spans, |at| image[at] += share);
                    });
                }
                Ok(())
            })
        })
    }
}
