//! Small codes, packed into words with no gaps. Everything begins at its least significant end.

use super::operand::position;
use crate::onnx::operators::prelude::*;

pub(super) const TABLE: Table = &[("Pack", pack), ("Unpack", unpack)];

/// The codes of a group are the digits of one number.
struct Groups {
    radix: i64,
    /// The worth of each digit.
    powers: Vec<i64>,
    /// How many bits the number takes.
    width: i64,
}

impl Groups {
    fn new(node: &Definition<'_>) -> Result<Groups> {
        let (radix, size) = match (node.maybe::<i64>("bits")?, node.maybe("radix")?, node.maybe::<i64>("group_size")?) {
            (Some(bits @ 1..=8), None, None) => (1_i64 << bits, 1),
            (None, Some(radix @ 2..=256), Some(size @ 1..=62)) => (radix, size as u32),
            _ => bail!(Format, "give \"bits\" from 1 to 8, or \"radix\" from 2 to 256 and \"group_size\" from 1 to 62"),
        };
        let Some(limit) = radix.checked_pow(size) else {
            bail!(Format, "a \"group_size\" of {size} in the radix {radix} needs more than 63 bits")
        };
        let powers = (0..size).map(|digit| radix.pow(digit)).collect();
        Ok(Groups { radix, powers, width: i64::from((limit - 1).ilog2() + 1) })
    }

    fn size(&self) -> i64 {
        self.powers.len() as i64
    }

    fn powers(&self, x: &Arguments<'_>) -> Result<Tensor> {
        x.place(&Value::integers(&self.powers, &[self.size()]))
    }
}

fn pack(node: &Definition<'_>) -> Result<Action> {
    let groups = Groups::new(node)?;
    let axis = node.or("axis", -1)?;
    let word = node.dtype("output_type")?.unwrap_or(DType::U8);
    ensure!(matches!(word, DType::U8 | DType::U32), Format, "the attribute \"output_type\" must be u8 or u32");
    action(move |x| {
        let codes = rows(x, axis)?;
        ensure!(codes.dtype() == DType::U8, DType, "the codes must be u8, but are {codes:?}");
        // Looking each code up refuses those that are too large.
        let digits = ops::arange_with(groups.radix, x.options())?.take(&codes.to_dtype(DType::I64)?)?;
        let numbers = (in_runs(&digits, groups.size())? * groups.powers(x)?)?.sum_dims(Some(&[-1]))?;
        joined(&bits_of(&numbers, groups.width)?, width_of(word), word)?.movedim(-1, axis)
    })
}

fn unpack(node: &Definition<'_>) -> Result<Action> {
    let groups = Groups::new(node)?;
    let axis = node.or("axis", -1)?;
    action(move |x| {
        let words = rows(x, axis)?;
        ensure!(matches!(words.dtype(), DType::U8 | DType::U32), DType, "the words must be u8 or u32, not {words:?}");
        let count: i64 = x.item(1)?;
        ensure!(count >= 0, Argument, "the count {count} is negative");
        let bit_count = runs_for(count, groups.size()).saturating_mul(groups.width);
        let word_width = width_of(words.dtype());
        let given = words.size(-1)?;
        let needed = runs_for(bit_count, word_width);
        ensure!(given == needed, Shape, "{count} codes take {needed} words, not {given}");
        let bits = bits_of(&words, word_width)?.narrow(-1, 0, bit_count)?;
        if groups.size() == 1 {
            return joined(&bits, groups.width, DType::U8)?.movedim(-1, axis);
        }
        let numbers = joined(&bits, groups.width, DType::I64)?.unsqueeze(-1)?;
        let digits = numbers.floor_divide(&groups.powers(x)?)?.remainder_scalar(groups.radix)?;
        digits.flatten_with(-2, -1)?.narrow(-1, 0, count)?.to_dtype(DType::U8)?.movedim(-1, axis)
    })
}

/// The first input, with `axis` last.
fn rows(x: &Arguments<'_>, axis: i64) -> Result<Tensor> {
    let input = x.tensor(0)?;
    input.movedim(position(axis, input.rank())? as i64, -1)
}

fn width_of(word: DType) -> i64 {
    8 * word.size() as i64
}

fn runs_for(count: i64, length: i64) -> i64 {
    count / length + i64::from(count % length != 0)
}

/// Each row cut into runs of `length`, the last of which is filled up with zeros.
fn in_runs(rows: &Tensor, length: i64) -> Result<Tensor> {
    let count = rows.size(-1)?;
    rows.constant_pad_nd(&[0, (-count).rem_euclid(length)])?.unflatten(-1, &[runs_for(count, length), length])
}

/// The lowest `width` bits of each number, as rows of u8.
fn bits_of(numbers: &Tensor, width: i64) -> Result<Tensor> {
    let shifted = numbers.unsqueeze(-1)?.bitwise_right_shift(&ops::arange_with(width, numbers.options())?)?;
    shifted.bitwise_and_scalar(1)?.to_dtype(DType::U8)?.flatten_with(-2, -1)
}

/// The numbers that each `width` of `bits` spell.
fn joined(bits: &Tensor, width: i64, dtype: DType) -> Result<Tensor> {
    let runs = in_runs(bits, width)?.to_dtype(dtype)?;
    runs.bitwise_left_shift(&ops::arange_with(width, runs.options())?)?.sum_dims_with(Some(&[-1]), false, Some(dtype))
}
