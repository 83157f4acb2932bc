//! A product as cuBLASLt sees it. Its matrices lie by columns, so it finds our `a × b` as `bᵀ × aᵀ`.

use tenon_core::{DType, Layout};

use crate::Operand;
use crate::job::Job;
use crate::libraries::data_type;

/// All that a plan depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Product {
    pub dtype: DType,
    pub batch: i32,
    /// Its A, B and D, which are our right factor, our left one and our result.
    pub matrices: [Stored; 3],
    pub bias_alignment: Option<u32>,
}

/// A batch of matrices that lie by columns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stored {
    pub rows: i64,
    pub columns: i64,
    pub leading: i64,
    pub batch_stride: i64,
    /// Whether the product takes their transposes.
    pub is_transposed: bool,
    /// In bytes, of every one of them.
    pub alignment: u32,
}

impl Product {
    /// There must be some result.
    pub fn of(job: &Job<'_>) -> Option<Product> {
        let results = job.outputs[0];
        let ([left, right], [bias]) = job.named();
        let dtype = results.dtype();
        if data_type(dtype).is_none() || dtype.is_complex() && bias.is_some() || left.numel() == 0 {
            return None;
        }
        let batch = results.around(results.sizes().len() - 2)[0].try_into().ok()?;
        let [a, b, d] = [right, left, results].map(|operand| Stored::of(operand, batch));
        let bias_alignment = bias.map(|bias| alignment(bias.address()));
        Some(Product { dtype, batch, matrices: [a?, b?, d?], bias_alignment })
    }
}

impl Stored {
    /// The transposes of the operand's matrices.
    fn of(operand: Operand<'_>, batch: i32) -> Option<Stored> {
        let [_, columns, rows] = operand.around(operand.sizes().len() - 2).map(|size| size as i64);
        let merged = Layout::new(operand.sizes(), operand.strides(), 0).reshaped(&[batch.into(), columns, rows])?;
        let (column_stride, row_stride) = (merged.strides[1], merged.strides[2]);
        let batch_stride = if batch == 1 { 0 } else { merged.strides[0] };
        let width = operand.dtype().size() as u64;
        let alignment = alignment(operand.address() | (batch_stride as u64).wrapping_mul(width));

        let stored = |[rows, row_stride]: [i64; 2], [columns, column_stride]: [i64; 2], is_transposed: bool| {
            let leading = if columns == 1 { rows } else { column_stride };
            let has_columns = (rows == 1 || row_stride == 1) && leading >= rows;
            let fits = leading.max(columns) <= i32::MAX.into() && batch_stride >= 0 && u64::from(alignment) >= width;
            (has_columns && fits).then_some(Stored { rows, columns, leading, batch_stride, is_transposed, alignment })
        };
        let (down, across) = ([rows, row_stride], [columns, column_stride]);
        stored(down, across, false).or_else(|| stored(across, down, true))
    }
}

/// The library asks for no more than 256 bytes, and assumes as much unless it is told.
fn alignment(address: u64) -> u32 {
    1 << address.trailing_zeros().min(8)
}
