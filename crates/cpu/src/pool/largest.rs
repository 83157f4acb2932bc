//! Max pooling.

use tenon_core::{Element, Inputs, Kernel, Nature, Output, Result, Scalar, bail, with_dtype};

use super::Regions;
use super::lines::Lines;
use super::staged::Staged;
use crate::parallel;

/// The index of the largest element of a region that lies wholly in the padding.
const NOWHERE: i64 = -1;

/// Finds the largest element of each region: the last NaN, or else the first of equals. A second output, if there
/// is one, gets its index in the plane.
#[derive(Clone, Debug, PartialEq)]
pub struct MaxPool(pub Regions);

impl Kernel for MaxPool {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([values, rest @ ..], input) = (outputs, inputs[0]) else { unreachable!("there is an output") };
        if values.numel() == 0 {
            return Ok(());
        }
        let mut indices = rest.first_mut().map(Output::slice_mut::<i64>);
        match (Staged::new(&self.0, values.dtype()), &mut indices) {
            (Some(staged), None) => return staged.maxima(input.slice(), values.slice_mut()),
            (Some(staged), Some(indices)) => {
                if staged.maxima_with_indices(input.slice(), values.slice_mut(), indices)? {
                    return Ok(());
                }
            }
            (None, None) => {
                if let Some(lines) = Lines::new(&self.0, values.dtype()) {
                    return lines.maxima(input.slice(), values.slice_mut());
                }
            }
            (None, Some(_)) => {}
        }
        with_dtype!(values.dtype(), T in floats | integers => {
            self.search::<T>(input.slice(), values.slice_mut(), indices.unwrap_or_default())
        })
    }
}

/// The value that no other is below.
fn lowest<T: Element>() -> T {
    T::from_scalar(match T::DTYPE {
        dtype if dtype.is_float() => Scalar::Float(f64::NEG_INFINITY),
        dtype if dtype.is_unsigned() => Scalar::Int(0),
        dtype => Scalar::Int(-1 << (8 * dtype.size() - 1)),
    })
}

impl MaxPool {
    /// `indices` is empty if they are not wanted.
    fn search<T: Element + PartialOrd>(&self, input: &[T], values: &mut [T], indices: &mut [i64]) -> Result<()> {
        let table = self.0.table()?;
        let lowest = lowest::<T>();
        let plane = table.image_len();
        let count = table.region_count();
        parallel::rows(values.len() / count, table.cost(), (values, indices), |planes, (values, indices)| {
            for (offset, index) in planes.enumerate() {
                let image = &input[index * plane..][..plane];
                table.for_each_region(|region, spans| {
                    let (mut best, mut place) = (lowest, NOWHERE);
                    table.for_each_element(spans, |at| {
                        let is_nan = image[at].partial_cmp(&image[at]).is_none();
                        let wins = (image[at] > best) | is_nan | (place == NOWHERE);
                        (best, place) = std::hint::select_unpredictable(wins, (image[at], at as i64), (best, place));
                    });
                    values[offset * count + region] = best;
                    if let Some(index) = indices.get_mut(offset * count + region) {
                        *index = place;
                    }
                });
            }
            Ok(())
        })
    }
}

/// Adds each value of the first input to the element of its plane that the second one names, unless that is -1.
#[derive(Clone, Debug, PartialEq)]
pub struct MaxPoolAdjoint {
    pub planes: usize,
}

impl Kernel for MaxPoolAdjoint {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([values, indices], []) = inputs.named();
        let [count, plane] = [values.numel(), outputs[0].numel()].map(|len| len / self.planes.max(1));
        with_dtype!(outputs[0].dtype(), T in floats => {
            let (values, indices) = (values.slice::<T>(), indices.slice::<i64>());
            parallel::rows(self.planes, 2 * count + plane, outputs[0].slice_mut::<T>(), |planes, images| {
                for (offset, index) in planes.enumerate() {
                    let image = &mut images[offset * plane..][..plane];
                    image.fill(0.0);
                    for (value, &at) in values[index * count..][..count].iter().zip(&indices[index * count..]) {
                        match image.get_mut(at as usize) {
                            Some(sum) => *sum += value,
                            None if at == NOWHERE => {}
                            None => bail!(Index, "the index {at} is out of range for a plane of {plane} elements"),
                        }
                    }
                }
                Ok(())
            })
        })
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}
