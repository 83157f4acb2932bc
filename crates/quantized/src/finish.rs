//! From sums of products of bytes to results.
//!
//! With `a` held as unsigned and `b` as signed, and their zero points moved likewise, `Σ (a - za)(b - zb)` is
//! `Σ ab - za Σ (b - zb) - zb Σ a`. Where all rows share `za`, the sums start from the second term.

use std::ops::Range;

use tenon_core::memory::{self, Scratch};
use tenon_core::{DType, Element, Inputs, Result};

use crate::grid::{Bounds, Grid, to_unsigned};
use crate::panels::{Panels, STRIP, to_signed};
use crate::tile::Sums;

// The inputs of a product or a convolution after its two operands. All are contiguous, and any may be absent.
/// One, or one for each row.
pub const A_ZERO_POINT: usize = 2;
/// One, or one for each column.
const B_ZERO_POINT: usize = 3;
const A_SCALE: usize = 4;
/// One, or one for each column.
const B_SCALE: usize = 5;
/// One for each column: i32 to add to the sums, or f32 to add to the real numbers.
const BIAS: usize = 6;
const RESULT_SCALE: usize = 7;
const RESULT_ZERO_POINT: usize = 8;

/// Many networks have channels in multiples of this.
const HALF_STRIP: usize = STRIP / 2;

enum Form {
    Sums,
    Reals,
    Bytes(Grid),
}

/// What each column needs, filled up to whole strips.
pub struct Finish<'a> {
    pub starts: Scratch<i32>,
    /// Unless they are all zero.
    zero_points: Option<Scratch<i32>>,
    rows: Option<RowZeroPoints<'a>>,
    scales: Scratch<f32>,
    biases: Scratch<f32>,
    form: Form,
}

struct RowZeroPoints<'a> {
    bytes: &'a [u8],
    flip: u8,
    centred_sums: Scratch<i32>,
}

impl<'a> Finish<'a> {
    /// For the columns of `panels`, the first of which is column `first` of results of `dtype`.
    pub fn new(inputs: &Inputs<'a>, panels: &Panels, first: usize, dtype: DType, bounds: Bounds) -> Result<Finish<'a>> {
        let columns = Columns { inputs, range: first..first + panels.columns };
        let ([a, b], []) = inputs.named();
        let b_flip = to_signed(b.dtype());
        let zero_points = columns.each(B_ZERO_POINT, 0u8, |zero| i32::from((zero ^ b_flip).cast_signed()))?;
        let terms = (panels.runs * panels.run_len) as i32;
        let mut centred_sums = memory::scratch::<i32>(zero_points.len())?;
        for ((centred, sum), zero) in centred_sums.iter_mut().zip(&*panels.sums).zip(&*zero_points) {
            *centred = sum.wrapping_sub(terms.wrapping_mul(*zero));
        }

        let scale = |index: usize| inputs.optional(index).map_or(1.0, |scale| scale.slice::<f32>()[0]);
        let [a_scale, result_scale] = [scale(A_SCALE), scale(RESULT_SCALE)];
        let has_real_bias = inputs.optional(BIAS).is_some_and(|bias| bias.dtype() == DType::F32);
        let none = || panels.sums.len();
        let mut starts = if has_real_bias { memory::zeroed(none())? } else { columns.each(BIAS, 0i32, |bias| bias)? };
        let biases =
            if has_real_bias { columns.each(BIAS, 0f32, |bias| bias / result_scale)? } else { memory::zeroed(none())? };
        let flip = to_unsigned(a.dtype());
        let rows = match inputs.optional(A_ZERO_POINT).map_or(&[0u8][..], |zero_points| zero_points.slice()) {
            &[zero] => {
                for (start, sum) in starts.iter_mut().zip(&*centred_sums) {
                    *start = start.wrapping_sub(sum.wrapping_mul((zero ^ flip).into()));
                }
                None
            }
            bytes => Some(RowZeroPoints { bytes, flip, centred_sums }),
        };

        let scales = columns.each(B_SCALE, 1f32, |b_scale| a_scale * b_scale / result_scale)?;
        let form = match dtype {
            DType::I32 => Form::Sums,
            DType::F32 => Form::Reals,
            _ => {
                Form::Bytes(Grid::read(dtype, inputs[RESULT_SCALE], inputs.optional(RESULT_ZERO_POINT)).within(bounds))
            }
        };
        let zero_points = zero_points[..panels.columns].iter().any(|&zero| zero != 0).then_some(zero_points);
        Ok(Finish { starts, zero_points, rows, scales, biases, form })
    }

    /// Whether the weights have zero points, for which the terms of the rows must be summed.
    pub fn needs_totals(&self) -> bool {
        self.zero_points.is_some()
    }

    /// Takes the weights' zero points out of a block. `total` sums the terms that went to one of its rows and columns.
    #[inline(always)]
    pub fn centre(&self, sums: &mut Sums, block: &Block, total: impl Fn(usize, usize) -> i32) {
        let Some(zero_points) = &self.zero_points else { return };
        for (row, line) in sums.0[..block.rows.len()].iter_mut().enumerate() {
            for (column, (sum, zero)) in line.iter_mut().zip(&zero_points[block.columns.clone()]).enumerate() {
                *sum = sum.wrapping_sub(zero.wrapping_mul(total(row, column)));
            }
        }
    }

    /// # Safety
    /// The block's elements of `results` must be writable, and no other thread's.
    #[inline(always)]
    pub unsafe fn write(&self, sums: &mut Sums, block: &Block, results: &Results) {
        if let Some(RowZeroPoints { bytes, flip, centred_sums }) = &self.rows {
            for (line, zero) in sums.0.iter_mut().zip(&bytes[block.rows.clone()]) {
                for (sum, centred) in line.iter_mut().zip(&centred_sums[block.columns.clone()]) {
                    *sum = sum.wrapping_sub(centred.wrapping_mul((zero ^ flip).into()));
                }
            }
        }
        // SAFETY: the caller's promise, and each form has the results' type.
        unsafe {
            match self.form {
                Form::Sums => self.write_as(sums, block, results, |sum, _, _| sum),
                Form::Reals => self.write_as(sums, block, results, |sum, scale, bias| sum as f32 * scale + bias),
                Form::Bytes(grid) => {
                    self.write_as(sums, block, results, |sum, scale, bias| grid.byte(sum as f32 * scale + bias))
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn write_as<T: Element>(
        &self,
        sums: &Sums,
        block: &Block,
        to: &Results,
        convert: impl Fn(i32, f32, f32) -> T,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match block.columns.len().div_ceil(STRIP) {
                1 => self.write_strips::<T, 1>(sums, block, to, convert),
                2 => self.write_strips::<T, 2>(sums, block, to, convert),
                3 => self.write_strips::<T, 3>(sums, block, to, convert),
                _ => self.write_strips::<T, 4>(sums, block, to, convert),
            }
        }
    }

    /// Row by row, so that the stores are consecutive.
    #[inline(always)]
    unsafe fn write_strips<T: Element, const STRIPS: usize>(
        &self,
        sums: &Sums,
        block: &Block,
        to: &Results,
        convert: impl Fn(i32, f32, f32) -> T,
    ) {
        let first = block.columns.start;
        let scales: [[f32; STRIP]; STRIPS] =
            std::array::from_fn(|strip| self.scales.as_chunks().0[first / STRIP + strip]);
        let biases: [[f32; STRIP]; STRIPS] =
            std::array::from_fn(|strip| self.biases.as_chunks().0[first / STRIP + strip]);
        let last_width = block.columns.len() - (STRIPS - 1) * STRIP;
        let Results { data, row_len } = *to;
        for (row, line) in block.rows.clone().zip(&sums.0) {
            for strip in 0..STRIPS {
                let sums: &[i32; STRIP] = &line.as_chunks().0[strip];
                let mut values = [T::default(); STRIP];
                for lane in 0..STRIP {
                    values[lane] = convert(sums[lane], scales[strip][lane], biases[strip][lane]);
                }
                // SAFETY: these are elements of the block.
                unsafe {
                    let place = data.cast::<T>().add(row * row_len + first + strip * STRIP);
                    match if strip + 1 < STRIPS { STRIP } else { last_width } {
                        STRIP => place.cast::<[T; STRIP]>().write(values),
                        HALF_STRIP => place.cast::<[T; HALF_STRIP]>().write(values.as_chunks().0[0]),
                        width => place.copy_from_nonoverlapping(values.as_ptr(), width),
                    }
                }
            }
        }
    }
}

/// The part of the results that one tile's sums are for.
pub struct Block {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// Where the rows of a product go.
pub struct Results {
    pub data: *mut u8,
    pub row_len: usize,
}

// SAFETY: a pointer by itself gives no access.
unsafe impl Sync for Results {}

struct Columns<'a, 'b> {
    inputs: &'b Inputs<'a>,
    range: Range<usize>,
}

impl Columns<'_, '_> {
    /// An input's value for each column.
    fn each<T: Element, U: Element>(&self, index: usize, default: T, convert: impl Fn(T) -> U) -> Result<Scratch<U>> {
        let mut converted = memory::zeroed(self.range.len().next_multiple_of(STRIP))?;
        match self.inputs.optional(index).map(|input| input.slice::<T>()) {
            None => converted.fill(convert(default)),
            Some(&[only]) => converted.fill(convert(only)),
            Some(all) => converted.iter_mut().zip(&all[self.range.clone()]).for_each(|(to, &from)| *to = convert(from)),
        }
        Ok(converted)
    }
}
