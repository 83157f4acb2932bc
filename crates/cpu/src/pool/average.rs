//! Average pooling.

use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, memory, with_dtype};

use super::Regions;
use super::regions::{Span, Table};
use super::staged::Staged;
use crate::parallel;
use crate::real::Real;
use crate::rescaled::Rescaled;

/// Where regions overlap more than about this many times, the shares of a gradient are added up in f64.
const MOST_SHARES: usize = 256;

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
#[derive(Clone, Debug, PartialEq)]
pub struct AveragePool {
    pub regions: Regions,
    pub divisor: Divisor,
}

impl Kernel for AveragePool {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (input, output) = (inputs[0], &mut outputs[0]);
        if let Some(staged) = Staged::new(&self.regions, output.dtype()).filter(|_| input.numel() > 0)
            && staged.means(&self.regions, self.divisor, input.slice(), output.slice_mut())?
        {
            return Ok(());
        }
        match output.dtype() {
            _ if output.numel() == 0 => Ok(()),
            DType::I64 => self.pool(input.slice(), output.slice_mut(), integer_mean),
            dtype => with_dtype!(dtype, T in floats => self.pool(input.slice(), output.slice_mut(), float_mean::<T>)),
        }
    }
}

#[inline(always)]
fn integer_mean(table: &Table, spans: [Span; 3], image: &[i64], divisor: i64) -> i64 {
    let mut sum = 0i64;
    table.for_each_element(spans, |at| sum = sum.wrapping_add(image[at]));
    sum.wrapping_div(divisor)
}

#[inline(always)]
fn float_mean<T: Real>(table: &Table, spans: [Span; 3], image: &[T], divisor: i64) -> T {
    let mut sum = 0.0;
    table.for_each_element(spans, |at| sum += image[at].cast::<f64>());
    if T::DTYPE == DType::F32 || sum.is_finite() {
        return (sum / divisor as f64).cast();
    }
    let mut sum = Rescaled::ZERO;
    table.for_each_element(spans, |at| sum = sum + Rescaled::of(image[at]));
    (sum / Rescaled::of(divisor)).rounded()
}

impl AveragePool {
    fn pool<T: Element>(
        &self,
        input: &[T],
        means: &mut [T],
        mean: impl Fn(&Table, [Span; 3], &[T], i64) -> T + Sync,
    ) -> Result<()> {
        let table = self.regions.table()?;
        let plane = table.image_len();
        let count = table.region_count();
        parallel::rows(means.len() / count, table.cost(), means, |planes, means| {
            for (index, means) in planes.zip(means.chunks_exact_mut(count)) {
                let image = &input[index * plane..][..plane];
                table.for_each_region(|region, spans| {
                    means[region] = mean(&table, spans, image, self.divisor.of(spans))
                });
            }
            Ok(())
        })
    }
}

/// Shares each value of its input among the elements of its region.
#[derive(Clone, Debug, PartialEq)]
pub struct AveragePoolAdjoint(pub AveragePool);

impl Kernel for AveragePoolAdjoint {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        if outputs[0].numel() == 0 {
            return Ok(());
        }
        let table = self.0.regions.table()?;
        let divisor = self.0.divisor;
        let plane = table.image_len();
        let count = table.region_count();
        with_dtype!(outputs[0].dtype(), T in floats => {
            let means = inputs[0].slice::<T>();
            let images = outputs[0].slice_mut::<T>();
            parallel::rows(images.len() / plane, table.cost(), images, |planes, images| {
                let mut wide = (table.cost() / plane > MOST_SHARES).then(|| memory::scratch::<f64>(plane)).transpose()?;
                for (index, image) in planes.zip(images.chunks_exact_mut(plane)) {
                    let means = &means[index * count..][..count];
                    let Some(wide) = &mut wide else {
                        share(&table, divisor, means, image);
                        continue;
                    };
                    share(&table, divisor, means, wide);
                    image.iter_mut().zip(wide.iter()).for_each(|(element, sum)| *element = sum.cast());
                }
                Ok(())
            })
        })
    }
}

fn share<T: Real, Sum: Real>(table: &Table, divisor: Divisor, means: &[T], image: &mut [Sum]) {
    image.fill(Sum::zero());
    table.for_each_region(|region, spans| {
        let share = means[region].cast::<Sum>() / divisor.of(spans).cast();
        table.for_each_element(spans, |at| image[at] += share);
    });
}
