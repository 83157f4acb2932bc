//! The positions in a triangle of a matrix.

use tenon_cpu::assemble::{Triangle, TriangleIndices};

use crate::ops::prelude::*;

fn indices(call: Call, triangle: Triangle, rows: i64, columns: i64, options: Options) -> Result<Tensor> {
    ensure!(rows >= 0 && columns >= 0, Argument, "a matrix cannot have {rows} rows and {columns} columns");
    let dtype = options.dtype.unwrap_or(DType::I64);
    ensure!(dtype.is_integer() || dtype.is_float(), DType, "indices cannot be of {dtype}");
    let kernel = TriangleIndices { triangle, rows, columns };
    let indices = call.create(&kernel, &[2, kernel.count()], DType::I64, options.with_requires_grad(false))?;
    options.finish(indices.to_dtype(dtype)?)
}

/// The rows and, below them, the columns of the elements that `tril` keeps in a `row` by `col` matrix; i64 by default.
#[op]
pub fn tril_indices(call: Call, row: i64, col: i64, #[default(0)] offset: i64, options: Options) -> Result<Tensor> {
    indices(call, Triangle::Lower(offset), row, col, options)
}

/// The rows and, below them, the columns of the elements that `triu` keeps in a `row` by `col` matrix; i64 by default.
#[op]
pub fn triu_indices(call: Call, row: i64, col: i64, #[default(0)] offset: i64, options: Options) -> Result<Tensor> {
    indices(call, Triangle::Upper(offset), row, col, options)
}
