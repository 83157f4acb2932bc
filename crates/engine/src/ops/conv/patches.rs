//! The windows of an image as the columns of a matrix, and back.

use tenon_cpu::window::{Fold, Unfold};

use super::filtering::working;
use super::planes::{channel_plane, with_plane};
use super::{Sweep, Window};
use crate::ops::prelude::*;

/// Turns `image`, `[.., C, spatial sizes]`, into `[.., C × taps, positions]`.
fn to_columns(image: &Tensor, sweep: Sweep) -> Result<Tensor> {
    let mut sizes = with_plane(image, &sweep.image(), &[sweep.position_count() as i64])?;
    let rows = sizes.len() - 2;
    sizes[rows] = sizes[rows].saturating_mul(sweep.tap_count() as i64);
    let columns = Call::named("im2col").primitive(&Unfold(sweep), [image]).output(&sizes, image.dtype())?;
    columns.gradient(Keep::NOTHING, move |b, _| from_columns(b.grad, sweep))
}

/// Turns `columns`, `[.., C × taps, positions]`, into `[.., C, spatial sizes]`, summing where windows overlap.
pub(crate) fn from_columns(columns: &Tensor, sweep: Sweep) -> Result<Tensor> {
    let taps = sweep.tap_count() as i64;
    let positions = sweep.position_count() as i64;
    let dtype = columns.dtype();
    let &[ref batch @ .., rows, count] = columns.sizes() else { bail!(Shape, "{columns:?} is not a matrix") };
    ensure!(rows % taps == 0, Shape, "the rows of {columns:?} are not a multiple of the kernel's {taps} elements");
    ensure!(count == positions, Shape, "{columns:?} must have a column for each of {:?} windows", sweep.positions());
    let summed = if dtype == DType::Bool { DType::I64 } else { working(dtype) };
    if summed != dtype {
        return from_columns(&columns.to_dtype(summed)?, sweep)?.to_dtype(dtype);
    }
    let sizes: Dims = batch.iter().copied().chain([rows / taps]).chain(sweep.image()).collect();
    let image = Call::named("im2col").primitive(&Fold(sweep), [columns]).widened().output(&sizes, dtype)?;
    image.gradient(Keep::NOTHING, move |b, _| to_columns(b.grad, sweep))
}

fn window(input: &Tensor, kernel_size: &[i64], dilation: &[i64], padding: &[i64], stride: &[i64]) -> Result<Window> {
    ensure!(!input.dtype().is_integer(), DType, "the input must not hold integers, but is {input:?}");
    Window::new(&check::repeated(kernel_size, 2, "kernel_size")?, stride, dilation, padding, padding)
}

/// Each window over `input`, `[N, C, H, W]`, as a column of `[N, C × kH × kW, windows]`. `N` may be left out.
#[op(out)]
pub fn im2col(
    input: &Tensor,
    kernel_size: &[i64],
    dilation: &[i64],
    padding: &[i64],
    stride: &[i64],
) -> Result<Tensor> {
    to_columns(input, window(input, kernel_size, dilation, padding, stride)?.over(channel_plane(input, 2)?)?)
}

/// The adjoint of `im2col`: adds each column of `input` into its window of an image of `output_size`.
#[op(out)]
pub fn col2im(
    input: &Tensor,
    output_size: &[i64],
    kernel_size: &[i64],
    dilation: &[i64],
    padding: &[i64],
    stride: &[i64],
) -> Result<Tensor> {
    channel_plane(input, 1)?;
    let window = window(input, kernel_size, dilation, padding, stride)?;
    from_columns(input, window.over(&check::repeated(output_size, 2, "output_size")?)?)
}
