//! Moving elements about, or clearing them, by their places.

use super::operand::{choice, counting, indices, unary};
use crate::onnx::operators::prelude::*;

pub(super) const TABLE: Table = &[
    ("DepthToSpace", depth_to_space),
    ("ReverseSequence", reverse_sequence),
    ("SpaceToDepth", space_to_depth),
    ("Trilu", triangle),
];

fn triangle(node: &Definition<'_>) -> Result<Action> {
    let is_upper = node.or("upper", true)?;
    action(move |x| {
        let input = x.tensor(0)?;
        let diagonal = x.maybe_item(1)?.unwrap_or(0);
        if is_upper { input.triu_with(diagonal) } else { input.tril_with(diagonal) }
    })
}

fn reverse_sequence(node: &Definition<'_>) -> Result<Action> {
    let batch_axis = node.or("batch_axis", 1)?;
    let time_axis = node.or("time_axis", 0)?;
    let are_leading = matches!((batch_axis, time_axis), (0, 1) | (1, 0));
    ensure!(are_leading, Format, "of \"batch_axis\" and \"time_axis\" one must be 0 and the other 1");
    action(move |x| {
        let input = x.tensor(0)?;
        let lengths = indices(x, 1)?;
        let (batch, duration) = (input.size(batch_axis)?, input.size(time_axis)?);
        ensure!(lengths.sizes() == [batch], Shape, "{input:?} needs {batch} lengths, not {lengths:?}");
        // Looking each length up refuses those that are out of range.
        let last_times = ops::arange_from_with(-1, duration, x.options())?.index_select(0, &lengths)?;
        let mut along_batch = vec![1; input.rank()];
        along_batch[batch_axis as usize] = batch;
        let times = counting(x, duration, time_axis as usize, input.rank())?;
        let mirrored = (last_times.reshape(&along_batch)? - &times)?;
        input.take_along_dim_with(&mirrored.ge_scalar(0)?.choose(&mirrored, &times)?, Some(time_axis))
    })
}

/// Squares of pixels that lie in the channels.
struct Blocks {
    side: i64,
    area: i64,
    /// Whether the pixels of a block are neighbours among the channels.
    are_together: bool,
}

impl Blocks {
    fn new(node: &Definition<'_>) -> Result<Blocks> {
        let side: i64 = node.required("blocksize")?;
        let Some(area) = side.checked_mul(side).filter(|_| side > 0) else {
            bail!(Format, "the attribute \"blocksize\" cannot be {side}")
        };
        Ok(Blocks { side, area, are_together: choice(node, "mode", &[("DCR", false), ("CRD", true)])? })
    }
}

fn image_sizes(input: &Tensor) -> Result<[i64; 4]> {
    input.sizes().try_into().map_err(|_| error!(Shape, "the input must have rank 4, but is {input:?}"))
}

fn depth_to_space(node: &Definition<'_>) -> Result<Action> {
    let Blocks { side, area, are_together } = Blocks::new(node)?;
    unary(move |input| {
        let [batch, depth, height, width] = image_sizes(input)?;
        ensure!(depth % area == 0, Shape, "the channels of {input:?} do not divide into blocks of {side} by {side}");
        let channels = depth / area;
        let pixels = match are_together {
            true => input.reshape(&[batch, channels, side, side, height, width])?.permute(&[0, 1, 4, 2, 5, 3])?,
            false => input.reshape(&[batch, side, side, channels, height, width])?.permute(&[0, 3, 4, 1, 5, 2])?,
        };
        pixels.reshape(&[batch, channels, height.saturating_mul(side), width.saturating_mul(side)])
    })
}

fn space_to_depth(node: &Definition<'_>) -> Result<Action> {
    let Blocks { side, area, are_together } = Blocks::new(node)?;
    let order = if are_together { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    unary(move |input| {
        let [batch, channels, height, width] = image_sizes(input)?;
        let divides = height % side == 0 && width % side == 0;
        ensure!(divides, Shape, "the images of {input:?} do not divide into blocks of {side} by {side}");
        let (rows, columns) = (height / side, width / side);
        let pixels = input.reshape(&[batch, channels, rows, side, columns, side])?.permute(&order)?;
        pixels.reshape(&[batch, channels.saturating_mul(area), rows, columns])
    })
}
