//! QR across lanes. Each lane rounds exactly as [`crate::dense::householder`] does.

use std::hint::select_unpredictable;

use faer::traits::num_traits::Float;

use super::{LANES, Lanes, ORDER, Pack, lanes, set_identity, zeros};
use crate::dense::vector::is_safe;
use crate::number::Number;

/// Matrices that are factored in place, with their reflections below `R`.
#[derive(Clone, Debug, PartialEq)]
pub struct Qr<T> {
    pub factors: Pack<T>,
    taus: [Lanes<T>; ORDER],
}

impl<T: Number> Qr<T> {
    pub fn new() -> Self {
        Qr { factors: zeros(), taus: [[T::ZERO; LANES]; ORDER] }
    }

    /// Gives up, and says so, if a column of any lane would have to be scaled.
    #[inline(always)]
    pub fn factor(&mut self, m: usize, n: usize) -> bool {
        for j in 0..m.min(n) {
            let (left, right) = self.factors[..n].split_at_mut(j + 1);
            let Some(taus) = make(&mut left[j][j..m]) else { return false };
            for column in right {
                apply(&left[j][j + 1..m], &lanes(|lane| taus[lane].conjugate()), &mut column[j..m]);
            }
            self.taus[j] = taus;
        }
        true
    }

    /// Writes the first `columns` columns of `Q`.
    #[inline(always)]
    pub fn form_q(&self, q: &mut Pack<T>, columns: usize, m: usize, n: usize) {
        set_identity(q, columns);
        for j in (0..m.min(n)).rev() {
            for column in &mut q[j..columns] {
                apply(&self.factors[j][j + 1..m], &self.taus[j], &mut column[j..m]);
            }
        }
    }

    /// Leaves only `R`.
    #[inline(always)]
    pub fn drop_reflections(&mut self, m: usize, n: usize) {
        for (j, column) in self.factors[..m.min(n)].iter_mut().enumerate() {
            column[j + 1..m].fill([T::ZERO; LANES]);
        }
    }
}

#[inline(always)]
fn dot<T: Number>(x: &[Lanes<T>], y: &[Lanes<T>]) -> Lanes<T> {
    let mut sums = [T::ZERO; LANES];
    for (x, y) in x.iter().zip(y) {
        sums = lanes(|lane| sums[lane] + x[lane].conjugate() * y[lane]);
    }
    sums
}

#[inline(always)]
fn make<T: Number>(x: &mut [Lanes<T>]) -> Option<Lanes<T>> {
    let squares = dot(x, x);
    let head = x[0];
    let mut is_done = lanes(|lane| head[lane].im() == T::Part::ZERO);
    for x in &x[1..] {
        is_done = lanes(|lane| is_done[lane] & (x[lane] == T::ZERO));
    }
    if !(0..LANES).fold(true, |all, lane| all & (is_done[lane] | is_safe(squares[lane].re()))) {
        return None;
    }
    let norms = lanes(|lane| squares[lane].re().sqrt());
    let betas = lanes(|lane| if head[lane].re() < T::Part::ZERO { norms[lane] } else { -norms[lane] });
    let gaps = lanes(|lane| T::from_real(betas[lane]) - head[lane]);
    let reciprocals = lanes(|lane| (-T::ONE).over(gaps[lane]));
    for x in &mut x[1..] {
        *x = lanes(|lane| select_unpredictable(is_done[lane], x[lane], x[lane] * reciprocals[lane]));
    }
    x[0] = lanes(|lane| select_unpredictable(is_done[lane], head[lane], T::from_real(betas[lane])));
    let taus = lanes(|lane| T::new(gaps[lane].re() / betas[lane], gaps[lane].im() / betas[lane]));
    Some(lanes(|lane| select_unpredictable(is_done[lane], T::ZERO, taus[lane])))
}

#[inline(always)]
fn apply<T: Number>(tail: &[Lanes<T>], taus: &Lanes<T>, x: &mut [Lanes<T>]) {
    let sums = dot(tail, &x[1..]);
    let weights = lanes(|lane| taus[lane] * (x[0][lane] + sums[lane]));
    x[0] = lanes(|lane| x[0][lane] - weights[lane]);
    super::subtract_multiple(&mut x[1..], &weights, tail);
}
