//! Sums of products.

mod attention;
mod convolution;
mod matmul;

use tenon_core::{DType, Device, Kernel};

use crate::harness::{Array, GPU, Within, assert_close, run};

/// Two orders of a sum of `terms` of either sign differ by about the root of that many roundings of its usual size.
fn roundings(terms: usize) -> f64 {
    4.0 + (terms as f64).sqrt()
}

fn summed(terms: usize) -> Within {
    Within::RoundingsOfLargest(roundings(terms))
}

fn converted(array: &Array, dtype: DType) -> Array {
    let elements = array.elements();
    let layout = &array.layout;
    let flat = Array::from_fn(dtype, &[elements.len() as i64], |index| elements[index]);
    flat.viewed(&layout.sizes, &layout.strides, layout.offset)
}

/// With some elements changed, which are counted as they lie in memory.
fn changed(array: &Array, changes: &[(usize, f64)]) -> Array {
    let mut elements = array.elements();
    let layout = &array.layout;
    changes.iter().for_each(|&(index, value)| elements[index] = value.into());
    let flat = Array::from_fn(array.dtype, &[elements.len() as i64], |index| elements[index]);
    flat.viewed(&layout.sizes, &layout.strides, layout.offset)
}

/// Checks against what the CPU finds in f64, rounded once. Its kernels take no halves.
#[track_caller]
fn compare_with_f64(kernel: &dyn Kernel, inputs: &[Option<&Array>], output: &Array, terms: usize) {
    let wide = Vec::from_iter(inputs.iter().map(|input| input.map(|input| converted(input, DType::F64))));
    let wide = Vec::from_iter(wide.iter().map(Option::as_ref));
    let expected = run(Device::Cpu, kernel, &wide, &[&converted(output, DType::F64)]);
    let ours = run(GPU, kernel, inputs, &[output]);
    expected.outcome.and(ours.outcome).unwrap();
    let expected = converted(&expected.outputs[0], output.dtype);
    // Halves are summed in f32, so only their last rounding counts.
    let within = if output.dtype.is_half() { Within::RoundingsOfLargest(1.0) } else { summed(terms) };
    assert_close(&ours.outputs[0], &expected, within, &format!("{kernel:?} of {}", output.dtype));
    assert_eq!(tenon_cuda::host_fallbacks(), 0);
}
