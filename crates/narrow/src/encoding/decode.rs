//! From blocks to floats.

use std::marker::PhantomData;
use std::ops::Range;

use tenon_core::{DType, Encoding, Input, Inputs, Kernel, Output, Result};
use tenon_cpu::strided::cast_loop;
use tenon_cpu::{parallel, vectorized};

use super::float8::Float8;
use super::formats::{Blocks, Format, GROUP, Group, HALF, Take};
use super::with_format;
use crate::vector::{Level, MOST_PIECES, Task, Vector};

/// From contiguous bytes to as many contiguous f32 as they stand for.
#[derive(Clone, Debug, PartialEq)]
pub struct Decode(pub Encoding);

impl Kernel for Decode {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let encoding = self.0;
        let bytes = inputs[0].slice::<u8>();
        let len = encoding.block_len();
        let level = Level::fastest();
        parallel::rows(bytes.len() / encoding.block_bytes(), len, outputs[0].slice_mut::<f32>(), |blocks, floats| {
            let own = &bytes[blocks.start * encoding.block_bytes()..blocks.end * encoding.block_bytes()];
            // Blocks are unpacked side by side, so each is a row.
            let columns = if len == 1 { floats.len() } else { len };
            let rows = EncodedRows::new(encoding, own, columns);
            rows.decode(level, 0..rows.count, 0..columns, floats, columns);
            Ok(())
        })
    }
}

/// A matrix whose rows are whole blocks.
#[derive(Clone, Copy)]
pub(crate) struct EncodedRows<'a> {
    pub encoding: Encoding,
    pub count: usize,
    /// The elements of each.
    pub len: usize,
    data: *const u8,
    /// In bytes.
    pub pitch: isize,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared borrow.
unsafe impl Sync for EncodedRows<'_> {}

impl<'a> EncodedRows<'a> {
    /// Rows of `len` elements, which is not zero, back to back.
    pub fn new(encoding: Encoding, bytes: &'a [u8], len: usize) -> Self {
        let pitch = encoding.bytes_of(len);
        let count = bytes.len() / pitch;
        EncodedRows { encoding, count, len, data: bytes.as_ptr(), pitch: pitch as isize, borrow: PhantomData }
    }

    /// `bytes` is a matrix with contiguous rows.
    pub fn of(encoding: Encoding, bytes: Input<'a>) -> Self {
        assert!(bytes.dtype() == DType::U8 && (bytes.strides()[1] == 1 || bytes.size(1) <= 1));
        let count = bytes.size(0);
        let len = encoding.len_of(bytes.size(1));
        EncodedRows {
            encoding,
            count,
            len,
            data: bytes.data(),
            pitch: bytes.strides()[0] as isize,
            borrow: PhantomData,
        }
    }

    /// A row that need not be there.
    #[inline(always)]
    pub fn row(self, index: usize) -> *const u8 {
        self.data.wrapping_offset(index as isize * self.pitch)
    }

    /// The rows from `first` on. The last one stands in for those that would be after `end`.
    #[inline(always)]
    pub fn side_by_side(self, first: usize, end: usize) -> [*const u8; MOST_PIECES] {
        debug_assert!(first < end && end <= self.count);
        std::array::from_fn(|piece| self.row((first + piece).min(end - 1)))
    }

    /// Writes a part that has whole half groups, in rows that begin `pitch` apart.
    pub fn decode(self, level: Level, rows: Range<usize>, columns: Range<usize>, floats: &mut [f32], pitch: usize) {
        let encoding = self.encoding;
        assert!(rows.end <= self.count && columns.end <= self.len);
        assert!(
            [columns.start, columns.end].iter().all(|column| column.is_multiple_of(HALF.min(encoding.block_len())))
        );
        with_format!(
            encoding,
            // SAFETY: the part is within the matrix.
            F => unsafe { level.run(Decoding::<F> { matrix: self, rows, columns, floats, pitch, format: PhantomData }) },
            for (row, floats) in rows.zip(floats.chunks_mut(pitch)) {
                let start = self.row(row).wrapping_add(encoding.bytes_of(columns.start));
                // SAFETY: as above.
                let bytes = unsafe { std::slice::from_raw_parts(start, encoding.bytes_of(columns.len())) };
                widen(encoding, bytes, &mut floats[..columns.len()]);
            }
        );
    }
}

fn widen(encoding: Encoding, bytes: &[u8], floats: &mut [f32]) {
    if let Some(float) = Float8::of(encoding) {
        return vectorized!(floats.iter_mut().zip(bytes).for_each(|(value, &byte)| *value = float.decode(byte)));
    }
    let dtype = if encoding == Encoding::F16 { DType::F16 } else { DType::BF16 };
    assert!(bytes.len() == 2 * floats.len() && bytes.as_ptr().cast::<u16>().is_aligned());
    // SAFETY: both hold so many elements.
    unsafe { cast_loop(dtype, DType::F32)(floats.as_mut_ptr().cast(), bytes.as_ptr(), floats.len()) }
}

struct Decoding<'a, F> {
    matrix: EncodedRows<'a>,
    rows: Range<usize>,
    columns: Range<usize>,
    floats: &'a mut [f32],
    pitch: usize,
    format: PhantomData<F>,
}

impl<F: Format> Task for Decoding<'_, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Decoding { matrix, rows, columns, floats, pitch, format } = self;
        let len = F::ENCODING.block_len();
        for first in rows.clone().step_by(V::PIECES) {
            let addresses = matrix.side_by_side(first, rows.end);
            for column in (columns.start / len * len..columns.end).step_by(len) {
                let floats = &mut floats[(first - rows.start) * pitch..];
                let mut writer = Writer { floats, pitch, rows: rows.end - first, columns: &columns, column, format };
                // SAFETY: the task's promise.
                F::unpack(unsafe { Blocks::<V>::new(&addresses, F::ENCODING.bytes_of(column)) }, &mut writer);
            }
        }
    }
}

struct Writer<'a, F> {
    floats: &'a mut [f32],
    pitch: usize,
    /// How many pieces are rows of their own.
    rows: usize,
    /// Those that are wanted, and the block's first.
    columns: &'a Range<usize>,
    column: usize,
    format: PhantomData<F>,
}

impl<V: Vector, F: Format> Take<V> for Writer<'_, F> {
    #[inline(always)]
    fn take(&mut self, index: usize, group: Group<V>) {
        for half in 0..2 {
            let column = self.column + index * GROUP + half * HALF;
            if !self.columns.contains(&column) {
                continue;
            }
            let mut quants = [[0u8; HALF]; MOST_PIECES];
            // SAFETY: the array holds the widest vector.
            unsafe { group.quants[half].store(quants.as_mut_ptr().cast()) };
            let (scales, mins) = (group.scales[half].to_array(), group.mins[half].to_array());
            for piece in 0..V::PIECES.min(self.rows) {
                let floats = &mut self.floats[piece * self.pitch + column - self.columns.start..][..HALF];
                for (value, &quant) in floats.iter_mut().zip(&quants[piece]) {
                    let scaled = scales[4 * piece] * (i32::from(quant) - i32::from(F::ZERO)) as f32;
                    *value = if F::HAS_MINS { scaled + mins[4 * piece] } else { scaled };
                }
            }
        }
    }
}
