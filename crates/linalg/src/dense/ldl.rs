//! `L D Lᵀ` or `L D Lᴴ` with the pivots of Bunch and Kaufman, stored as LAPACK stores the lower form.
//!
//! `D` has blocks of one or two rows. A step of one row has the row that it exchanged with as its pivot, counted from
//! 1. A step of two has the row that its second was exchanged with, negated, as both.

use faer::traits::num_traits::Float;

use super::vector::{dot, subtract_multiple, sum_of};
use crate::number::{Number, Real};

/// `(1 + √17) / 8`, which lets the elements grow as slowly over a step of two rows as over two steps of one.
const BALANCE: f64 = 0.6403882032022076;

/// How an element follows from its mirror image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symmetry {
    pub is_hermitian: bool,
}

impl Symmetry {
    #[inline(always)]
    fn mirrored<T: Number>(self, x: T) -> T {
        if self.is_hermitian { x.conjugate() } else { x }
    }

    #[inline(always)]
    fn on_diagonal<T: Number>(self, x: T) -> T {
        if self.is_hermitian { T::from_real(x.re()) } else { x }
    }

    /// Factors the lower triangle of `a` in place, and clears the rest. Gives the first row with a zero pivot.
    #[inline(always)]
    pub fn factor<T: Number>(self, a: &mut [T], n: usize, pivots: &mut [i32]) -> Option<usize> {
        let (mut k, mut singular) = (0, None);
        while k < n {
            let (partner, width) = self.choose_pivot(a, n, k);
            self.exchange(a, n, k, k + width - 1, partner);
            for j in k..k + width {
                a[j * n..][..j].fill(T::ZERO);
                a[j * n + j] = self.on_diagonal(a[j * n + j]);
                pivots[j] = if width == 1 { partner as i32 + 1 } else { -(partner as i32) - 1 };
            }
            if width == 2 {
                self.eliminate_two(a, n, k);
            } else if a[k * n + k] == T::ZERO {
                singular = singular.or(Some(k));
            } else {
                self.eliminate_one(a, n, k);
            }
            k += width;
        }
        singular
    }

    /// The row to exchange with at the step `k`, and how many rows that step takes.
    fn choose_pivot<T: Number>(self, a: &[T], n: usize, k: usize) -> (usize, usize) {
        let balance = T::Part::of(BALANCE);
        let diagonal = |j: usize| self.on_diagonal(a[j * n + j]).size();
        let larger = |best: (usize, T::Part), next: (usize, T::Part)| if next.1 > best.1 { next } else { best };
        let (row, below) = (k + 1..n).map(|i| (i, a[k * n + i].size())).fold((k, T::Part::ZERO), larger);
        if row == k || diagonal(k) >= balance * below {
            return (k, 1);
        }
        let others = (k..row).map(|j| a[j * n + row]).chain((row + 1..n).map(|i| a[row * n + i]));
        let across = others.fold(T::Part::ZERO, |largest, x| largest.max(x.size()));
        if diagonal(k) >= balance * below * (below / across) {
            (k, 1)
        } else {
            (row, if diagonal(row) >= balance * across { 1 } else { 2 })
        }
    }

    /// Exchanges the rows and the columns `first` and `second`, in the part that begins at `k`.
    fn exchange<T: Number>(self, a: &mut [T], n: usize, k: usize, first: usize, second: usize) {
        if first == second {
            return;
        }
        (k..first).for_each(|j| a.swap(j * n + first, j * n + second));
        (second + 1..n).for_each(|i| a.swap(first * n + i, second * n + i));
        for between in first + 1..second {
            let (in_column, in_row) = (first * n + between, between * n + second);
            (a[in_column], a[in_row]) = (self.mirrored(a[in_row]), self.mirrored(a[in_column]));
        }
        a[first * n + second] = self.mirrored(a[first * n + second]);
        a.swap(first * n + first, second * n + second);
    }

    #[inline(always)]
    fn eliminate_one<T: Number>(self, a: &mut [T], n: usize, k: usize) {
        let (column, rest) = a[k * n..].split_at_mut(n);
        for (j, target) in (k + 1..).zip(rest.chunks_exact_mut(n)) {
            let multiplier = column[j].over(column[k]);
            subtract_multiple(&mut target[j..], self.mirrored(multiplier), &column[j..]);
            column[j] = multiplier;
        }
    }

    #[inline(always)]
    fn eliminate_two<T: Number>(self, a: &mut [T], n: usize, k: usize) {
        let (left, rest) = a[k * n..].split_at_mut(n);
        let (right, rest) = rest.split_at_mut(n);
        let block = [left[k], left[k + 1], right[k + 1]];
        for (j, target) in (k + 2..).zip(rest.chunks_exact_mut(n)) {
            let [first, second] = self.solve_block(block, [left[j], right[j]].map(|x| self.mirrored(x)));
            subtract_multiple(&mut target[j..], first, &left[j..]);
            subtract_multiple(&mut target[j..], second, &right[j..]);
            (left[j], right[j]) = (self.mirrored(first), self.mirrored(second));
        }
    }

    /// Solves with a block of two rows. All is first divided by its corner, which is its largest element.
    #[inline(always)]
    fn solve_block<T: Number>(self, [top, corner, bottom]: [T; 3], [upper, lower]: [T; 2]) -> [T; 2] {
        let (top, upper) = (top.over(self.mirrored(corner)), upper.over(self.mirrored(corner)));
        let (bottom, lower) = (bottom.over(corner), lower.over(corner));
        let determinant = top * bottom - T::ONE;
        [(bottom * upper - lower).over(determinant), (top * lower - upper).over(determinant)]
    }

    /// Replaces `x` by the solution.
    #[inline(always)]
    pub fn solve<T: Number>(self, a: &[T], steps: &[Step], x: &mut [T]) {
        let n = x.len();
        for &Step { first, last, partner } in steps {
            x.swap(last, partner);
            let (solved, below) = x.split_at_mut(last + 1);
            for j in first..=last {
                subtract_multiple(below, solved[j], &a[j * n..][last + 1..n]);
            }
            if first == last {
                x[first] = x[first].over(self.on_diagonal(a[first * n + first]));
            } else {
                let block = [a[first * n + first], a[first * n + last], a[last * n + last]];
                [x[first], x[last]] = self.solve_block(block, [x[first], x[last]]);
            }
        }
        for &Step { first, last, partner } in steps.iter().rev() {
            for j in first..=last {
                let column = &a[j * n..][last + 1..n];
                let below = &x[last + 1..];
                let known = if self.is_hermitian { dot(column, below) } else { sum_of(column, below, T::mul) };
                x[j] -= known;
            }
            x.swap(last, partner);
        }
    }
}

/// The rows of a block of `D`, and the row that its last was exchanged with.
#[derive(Clone, Copy)]
pub struct Step {
    pub first: usize,
    pub last: usize,
    pub partner: usize,
}
