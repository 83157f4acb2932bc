//! Every path against the definition. The entries are small whole numbers, so even float sums are exact.

use tenon_core::{Scalar, c64, c128};

use super::*;
use crate::isa::Isa;

#[derive(Clone, Copy, Debug)]
enum Order {
    Rows,
    Columns,
    /// Reversed, with a gap after each element.
    Scattered,
}

fn entries<T: Number>(count: usize, seed: usize) -> Vec<T> {
    let digit = |index: usize| ((index + seed).wrapping_mul(2_654_435_761) >> 13 & 7) as f64 - 3.0;
    (0..count).map(|index| Scalar::Complex(c128::new(digit(index), digit(index + count))).to()).collect()
}

fn view<T: Number>(data: &[T], rows: usize, columns: usize, order: Order) -> Matrix<'_, T> {
    assert!(data.len() > 2 * rows * columns);
    match order {
        Order::Rows => Matrix::new(data, rows, columns, columns),
        Order::Columns => Matrix::new(data, columns, rows, rows).transposed(),
        // SAFETY: the elements lie between the first of `data` and the one that is named.
        Order::Scattered => unsafe {
            Matrix::from_raw(data.as_ptr().add(2 * rows * columns), [rows, columns], [-2 * columns as isize, -2])
        },
    }
}

fn check<T: Number>([m, k, n]: [usize; 3], orders: [Order; 2], variant: usize) {
    let (left, right, bias) = (entries::<T>(2 * m * k + 1, 1), entries::<T>(2 * k * n + 1, 2), entries::<T>(m + n, 3));
    let (a, b) = (view(&left, m, k, orders[0]), view(&right, k, n, orders[1]));
    let start =
        [Start::Zero, Start::Destination, Start::RowBias(&bias[..m]), Start::ColumnBias(&bias[m..])][variant % 4];
    // The destination has a margin that must not change.
    let stride = n + 3;
    let mut actual = entries::<T>(m * stride, 4);
    let mut expected = actual.clone();
    for (row, line) in expected.chunks_mut(stride).enumerate() {
        for (column, sum) in line[..n].iter_mut().enumerate() {
            *sum = [T::default(), *sum, bias[row], bias[m + column]][variant % 4];
            for inner in 0..k {
                // SAFETY: the indices are within both matrices.
                *sum = unsafe { sum.add_product(*a.at(row, inner), *b.at(inner, column), Isa::Scalar) };
            }
        }
    }
    multiply(MatrixMut::new(&mut actual, m, n, stride), start, a, b).unwrap();
    assert!(actual == expected, "{} {m}×{k}×{n} {orders:?}, start {}", T::DTYPE, variant % 4);
}

fn check_orders<T: Number>(shapes: &[[usize; 3]]) {
    let orders = [Order::Rows, Order::Columns, Order::Scattered];
    for (index, &shape) in shapes.iter().enumerate() {
        (0..9).for_each(|pair| check::<T>(shape, [orders[pair / 3], orders[pair % 3]], index + pair));
    }
}

#[test]
fn edges_of_tiles_in_every_dtype() {
    let mut shapes = vec![[0, 3, 4], [3, 0, 4], [3, 4, 0], [20, 0, 40], [1, 1, 1], [3, 3, 3], [4, 4, 4], [8, 8, 8]];
    shapes.extend((1..14).map(|rows| [rows, 9 + rows, 3 + 5 * rows]));
    shapes.extend((1..14).map(|rows| [rows, 129, 3 + 5 * rows]));
    check_orders::<f32>(&shapes);
    check_orders::<f64>(&shapes);
    check_orders::<i32>(&shapes);
    check_orders::<i64>(&shapes);
    check_orders::<c64>(&shapes);
    check_orders::<c128>(&shapes);
}

#[test]
fn small_products_of_every_width() {
    let shapes: Vec<_> = (3..100).map(|columns| [3 + columns % 11, 33, columns]).collect();
    check_orders::<f32>(&shapes);
    check_orders::<f64>(&shapes[..45]);
}

#[test]
fn thin_products() {
    let shapes = [
        [1, 70_000, 1],
        [1, 9000, 5],
        [5, 30, 700],
        [4, 90, 60],
        [1, 70, 1100],
        [300, 70, 1],
        [2, 300, 37],
        [37, 300, 2],
        [3, 41, 90],
        [40, 1, 40],
        [1001, 3, 1],
        [530, 17, 21],
    ];
    check_orders::<f32>(&shapes);
    check_orders::<f64>(&shapes[..4]);
}

#[test]
fn products_of_several_blocks() {
    check_orders::<f32>(&[[13, 800, 35], [7, 390, 300], [200, 30, 20]]);
    check_orders::<f64>(&[[13, 420, 21]]);
    check_orders::<c64>(&[[7, 201, 13]]);
}

#[test]
fn an_operand_that_was_packed_beforehand_gives_the_same_product() {
    let [m, k, n] = [7, 410, 150];
    let data = entries::<f32>(410 * 150, 5);
    let a = Matrix::new(&data, m, k, k);
    let b = Matrix::new(&data, n, k, k).transposed();
    let (mut expected, mut actual) = (vec![0.0; m * n], vec![0.0; m * n]);
    multiply(MatrixMut::new(&mut expected, m, n, n), Start::Zero, a, b).unwrap();
    multiply_panels(MatrixMut::new(&mut actual, m, n, n), Start::Zero, a, &Packed::new(b).unwrap().panels()).unwrap();
    assert!(actual == expected);
}

#[test]
fn integers_wrap() {
    let (mut product, factors) = ([0; 81], [i32::MAX; 81]);
    let factor = Matrix::new(&factors, 9, 9, 9);
    multiply(MatrixMut::new(&mut product, 9, 9, 9), Start::Zero, factor, factor).unwrap();
    assert_eq!(product, [9; 81]);
}
