//! `GridSample`, `DepthToSpace` and `SpaceToDepth`.

use super::Interpolation;
use crate::ops::nn::{depth_to_space, sample_grid, space_to_depth};
use crate::ops::prelude::*;
use crate::ops::{BlockOrder, GridInterpolation, GridPadding};

/// What a point outside the input reads. This is [`GridPadding`], which C passes by name.
#[mode]
pub enum OnnxGridPadding {
    /// Zeros.
    Zeros,
    /// The nearest edge.
    Border,
    /// The input, mirrored at its edges.
    Reflection,
}

/// ONNX's `GridSample`: reads `[N, C, ..]`, of one to three spatial dimensions, at the points of `grid`, as
/// `grid_sampler` does. Integers are interpolated as floats and truncated.
#[op]
pub fn onnx_grid_sample(
    x: &Tensor,
    grid: &Tensor,
    #[default(0)] align_corners: i64,
    #[default(Interpolation::Linear)] mode: Interpolation,
    #[default(OnnxGridPadding::Zeros)] padding_mode: OnnxGridPadding,
) -> Result<Tensor> {
    check::float(grid, "grid")?;
    ensure!(!x.dtype().is_complex(), DType, "{x:?} must be real");
    let interpolation = match mode {
        Interpolation::Nearest => GridInterpolation::Nearest,
        Interpolation::Linear => GridInterpolation::Bilinear,
        Interpolation::Cubic => GridInterpolation::Bicubic,
    };
    let padding = match padding_mode {
        OnnxGridPadding::Zeros => GridPadding::Zeros,
        OnnxGridPadding::Border => GridPadding::Border,
        OnnxGridPadding::Reflection => GridPadding::Reflection,
    };
    let is_single = (x.dtype() == DType::F32 || x.dtype().size() <= 2) && grid.dtype() != DType::F64;
    let working = if is_single { DType::F32 } else { DType::F64 };
    sample_grid(&x.to_dtype(working)?, &grid.to_dtype(working)?, interpolation, padding, align_corners != 0)?
        .to_dtype(x.dtype())
}

/// ONNX's `DepthToSpace`: rearranges `[N, C·b², H, W]` into `[N, C, H·b, W·b]`, where b is `blocksize`.
#[op]
pub fn onnx_depth_to_space(
    input: &Tensor,
    blocksize: i64,
    #[default(BlockOrder::DepthColumnRow)] mode: BlockOrder,
) -> Result<Tensor> {
    check::rank(input, 4, "input")?;
    depth_to_space(input, blocksize, mode)
}

/// ONNX's `SpaceToDepth`: the inverse of `onnx_depth_to_space` in its DCR mode.
#[op]
pub fn onnx_space_to_depth(input: &Tensor, blocksize: i64) -> Result<Tensor> {
    check::rank(input, 4, "input")?;
    space_to_depth(input, blocksize, BlockOrder::DepthColumnRow)
}
