//! The eigenproblem of a general matrix by the plain QR algorithm: Hessenberg form, double shifts, back substitution.

use faer::traits::num_traits::Float;

use crate::dense::vector::{Scale, dot, subtract_multiple};
use crate::dense::{householder, set_identity, unrolled};
use crate::number::{Number, Real};
use crate::small::ORDER;

/// A matrix `T` of order `n` and a unitary `Z`, which keep `Z T Zᴴ` the same. `Z` is empty if it is not wanted.
struct Similarity<'a, T> {
    t: &'a mut [T],
    z: &'a mut [T],
    n: usize,
}

/// Finds the eigenvalues of `a`, which is destroyed, and eigenvectors of any length unless there is no room for them.
/// The second vector of a real matrix's conjugate pair is left to the caller. `a` is of unit scale, and `work` and
/// `complex_work` hold `n × (n + 2)` elements. Tells whether the iteration converged.
pub fn decompose<T: Number>(
    a: &mut [T],
    values: &mut [T::Complex],
    vectors: &mut [T::Complex],
    work: &mut [T],
    complex_work: &mut [T::Complex],
) -> bool {
    let n = values.len();
    let (spare, z) = work.split_at_mut(2 * n);
    let mut form = Similarity { t: a, z: &mut z[..vectors.len()], n };
    set_identity(form.z, n);
    form.reduce_to_hessenberg(spare);
    if !unrolled!(@sizes n, Similarity { t: &mut *form.t, z: &mut *form.z, n }.iterate(spare), 3 4 5 6 7 8) {
        return false;
    }
    let mut j = 0;
    while j < n {
        let is_block = j + 1 < n && form.at(j + 1, j) != T::ZERO;
        if is_block {
            values[j..j + 2].copy_from_slice(&form.block_values(j))
        } else {
            values[j] = form.at(j, j).to_complex()
        }
        j += 1 + usize::from(is_block);
    }
    if !vectors.is_empty() {
        let (spare, t) = complex_work.split_at_mut(2 * n);
        t.iter_mut()
            .zip(&*form.t)
            .chain(vectors.iter_mut().zip(&*form.z))
            .for_each(|(to, from)| *to = from.to_complex());
        let mut form = Similarity { t, z: vectors, n };
        form.split_blocks(values, spare);
        form.back_substitute(|k| !T::IS_REAL || values[k].im() >= T::Part::ZERO, spare);
    }
    true
}

impl<T: Number> Similarity<'_, T> {
    #[inline(always)]
    fn at(&self, i: usize, j: usize) -> T {
        self.t[j * self.n + i]
    }

    /// Reflects the rows and columns from `start`. `T` is zero there before column `left` and from row `bottom`.
    #[inline(always)]
    fn reflect(&mut self, tail: &[T], tau: T, start: usize, left: usize, bottom: usize, spare: &mut [T]) {
        let n = self.n;
        for column in self.t[left * n + start..].chunks_mut(n) {
            householder::apply(tail, tau.conjugate(), &mut column[..=tail.len()]);
        }
        // Zeros stay zeros, and a short column is quicker whole.
        reflect_columns(&mut self.t[start * n..], n, tail, tau, &mut spare[..if n <= ORDER { n } else { bottom }]);
        if !self.z.is_empty() {
            reflect_columns(&mut self.z[start * n..], n, tail, tau, &mut spare[..n]);
        }
    }

    fn reduce_to_hessenberg(&mut self, spare: &mut [T]) {
        let n = self.n;
        let (v, spare) = spare.split_at_mut(n);
        for j in 0..n.saturating_sub(2) {
            let column = &mut self.t[j * n..][j + 1..n];
            let v = &mut v[j + 1..];
            let tau = householder::make(column);
            v.copy_from_slice(column);
            column[1..].fill(T::ZERO);
            self.reflect(&v[1..], tau, j + 1, j + 1, n, spare);
        }
    }

    /// Leaves only blocks of order 1 and 2 on the diagonal.
    #[inline(always)]
    fn iterate(&mut self, spare: &mut [T]) -> bool {
        let (mut end, mut steps) = (self.n, 0);
        while end > 0 {
            let start = (1..end).rev().find(|&k| self.is_negligible(k, steps)).unwrap_or(0);
            if start > 0 {
                self.t[(start - 1) * self.n + start] = T::ZERO;
            }
            if end - start <= 2 {
                (end, steps) = (start, 0);
            } else if steps == 30 * self.n.max(10) {
                return false;
            } else {
                steps += 1;
                self.double_step(start, end, steps, spare);
            }
        }
        true
    }

    /// Whether the element left of the diagonal in row `k` can be dropped. It is judged beside its neighbours, which
    /// spares small eigenvalues, and beside the whole matrix once that has failed for many `steps`.
    fn is_negligible(&self, k: usize, steps: usize) -> bool {
        let beside = if steps > 30 { T::Part::ONE } else { T::Part::ZERO };
        let beside = beside.max(self.at(k - 1, k - 1).size() + self.at(k, k).size());
        self.at(k, k - 1).size() <= (T::Part::epsilon() * beside).max(T::Part::tiny())
    }

    /// One implicit QR step on the rows `start..end`, shifted by both eigenvalues of their last block.
    #[inline(always)]
    fn double_step(&mut self, start: usize, end: usize, step: usize, spare: &mut [T]) {
        let last = end - 1;
        let mut shifts = self.block_values(last - 1);
        if step.is_multiple_of(10) {
            // An unrelated shift breaks the cycles that matrices such as permutations fall into.
            let (edge, corner) = if step.is_multiple_of(20) { (start + 2, start) } else { (last, last) };
            let reach = self.at(edge, edge - 1).size() + self.at(edge - 1, edge - 2).size();
            let offset = T::Complex::new(T::Part::of(0.75), T::Part::of(0.66)).scaled(reach);
            shifts = [offset, offset.conjugate()].map(|offset| self.at(corner, corner).to_complex() + offset);
        } else if T::IS_REAL && shifts[0].im() == T::Part::ZERO {
            // Two real shifts can pull against each other. The one nearer the corner is used twice.
            shifts[0] = shifts[1];
        }
        // The first column of (T - s₀)(T - s₁), scaled so that its products do not underflow.
        let at = |i, j| self.at(start + i, start + j);
        let gaps = shifts.map(|shift| at(0, 0).to_complex() - shift);
        let unit = (gaps[1].size() + at(1, 0).size()).recip();
        let narrow = |x: T::Complex| T::new(x.re(), x.im());
        let below = at(1, 0).scaled(unit);
        let mut v = [
            narrow(gaps[0] * gaps[1].scaled(unit)) + below * at(0, 1),
            below * narrow(gaps[0] + (at(1, 1).to_complex() - shifts[1])),
            below * at(2, 1),
        ];
        let tau = householder::make(&mut v);
        self.reflect(&v[1..], tau, start, start, end.min(start + 4), spare);
        for k in start + 1..last - 1 {
            self.chase::<3>(k, end, spare);
        }
        self.chase::<2>(last - 1, end, spare);
    }

    /// Moves the bulge that fills `N` rows from `k`, in the column before `k`, one step down.
    #[inline(always)]
    fn chase<const N: usize>(&mut self, k: usize, end: usize, spare: &mut [T]) {
        let bulge = self.t[(k - 1) * self.n + k..].first_chunk_mut::<N>().expect("the bulge is within its column");
        let mut v = std::mem::replace(bulge, [T::ZERO; N]);
        let tau = householder::make(&mut v);
        bulge[0] = v[0];
        self.reflect(&v[1..], tau, k, k, end.min(k + 4), spare);
    }

    /// The eigenvalues of the block of order 2 at `j`: a conjugate pair with the upper one first, or else those nearest
    /// to the two diagonal elements in turn.
    fn block_values(&self, j: usize) -> [T::Complex; 2] {
        let mut block = [self.at(j, j), self.at(j, j + 1), self.at(j + 1, j), self.at(j + 1, j + 1)];
        let is_faint = dot(&block, &block).re() < T::Part::epsilon();
        let scale = if is_faint { Scale::normalize(&mut block) } else { None };
        let [a, b, c, d] = block.map(T::to_complex);
        let gap = (a - d).scaled(T::Part::of(0.5));
        let root = square_root(gap * gap + b * c);
        let values = if T::IS_REAL && root.im() != T::Part::ZERO {
            [root.im().abs(), -root.im().abs()].map(|im| Number::new((d + gap).re(), im))
        } else {
            let far = if (gap.conjugate() * root).re() < T::Part::ZERO { gap - root } else { gap + root };
            if far == T::Complex::ZERO { [a, d] } else { [d + far, d - (b * c).over(far)] }
        };
        scale.map_or(values, |scale| values.map(|value| scale.undo(value)))
    }

    /// Makes a complex `T` triangular, by turning an eigenvector of each block onto its first axis.
    fn split_blocks(&mut self, values: &[T], spare: &mut [T]) {
        let n = self.n;
        for (j, &value) in values[..n - 1].iter().enumerate() {
            if self.at(j + 1, j) != T::ZERO {
                let candidates =
                    [[value - self.at(j + 1, j + 1), self.at(j + 1, j)], [self.at(j, j + 1), value - self.at(j, j)]];
                let [first, second] = candidates.map(|[x, y]| x.size() + y.size());
                let mut v = candidates[usize::from(second > first)];
                let tau = householder::make(&mut v);
                self.reflect(&v[1..], tau, j, j, j + 2, spare);
                self.t[j * n + j + 1] = T::ZERO;
            }
        }
    }

    /// Replaces the wanted columns of `Z` by eigenvectors, given a triangular `T`.
    fn back_substitute(&mut self, is_wanted: impl Fn(usize) -> bool, spare: &mut [T]) {
        let n = self.n;
        for k in (0..n).rev().filter(|&k| is_wanted(k)) {
            let x = &mut spare[..=k];
            let value = self.at(k, k);
            x.iter_mut().zip(&self.t[k * n..]).for_each(|(x, &above)| *x = -above);
            x[k] = T::ONE;
            // A repeated eigenvalue is moved apart by a rounding error, and a vector that grows is scaled back.
            let least = (T::Part::epsilon() * value.size()).max(T::Part::tiny().sqrt());
            for j in (0..k).rev() {
                let gap = self.at(j, j) - value;
                let solved = x[j].over(if gap.size() < least { T::from_real(least) } else { gap });
                x[j] = solved;
                subtract_multiple(&mut x[..j], solved, &self.t[j * n..]);
                if solved.size() > T::Part::epsilon().recip() {
                    x.iter_mut().for_each(|x| *x = x.scaled(solved.size().recip()));
                }
            }
            let (earlier, vector) = self.z[..(k + 1) * n].split_at_mut(k * n);
            vector.iter_mut().for_each(|element| *element *= x[k]);
            earlier.chunks_exact(n).zip(&*x).for_each(|(column, &x)| subtract_multiple(vector, -x, column));
        }
    }
}

/// Multiplies the first columns of `a` by a reflection from the right, in as many rows as `sums` has.
#[inline(always)]
fn reflect_columns<T: Number>(a: &mut [T], stride: usize, tail: &[T], tau: T, sums: &mut [T]) {
    let rows = sums.len();
    if let &[v] = tail {
        let (first, second) = a.split_at_mut(stride);
        for (x, y) in first[..rows].iter_mut().zip(second) {
            let weight = (*x + *y * v) * tau;
            (*x, *y) = (*x - weight, *y - weight * v.conjugate());
        }
        return;
    }
    if let &[v1, v2] = tail {
        let (first, rest) = a.split_at_mut(stride);
        let (second, third) = rest.split_at_mut(stride);
        for ((x, y), z) in first[..rows].iter_mut().zip(second).zip(third) {
            let weight = (*x + *y * v1 + *z * v2) * tau;
            (*x, *y, *z) = (*x - weight, *y - weight * v1.conjugate(), *z - weight * v2.conjugate());
        }
        return;
    }
    sums.copy_from_slice(&a[..rows]);
    for (j, &v) in tail.iter().enumerate() {
        subtract_multiple(sums, -v, &a[(j + 1) * stride..]);
    }
    subtract_multiple(&mut a[..rows], tau, sums);
    for (j, &v) in tail.iter().enumerate() {
        subtract_multiple(&mut a[(j + 1) * stride..][..rows], tau * v.conjugate(), sums);
    }
}

/// A square root of a complex number. That of a real one is real or imaginary.
fn square_root<T: Number>(z: T) -> T {
    let zero = T::Part::ZERO;
    let half = T::Part::of(0.5);
    let modulus = if z.im() == zero { z.re().abs() } else { z.modulus() };
    let large = ((modulus + z.re().abs()) * half).sqrt();
    let small = if large == zero { zero } else { z.im() * half / large };
    if z.re() < zero { T::new(small, large) } else { T::new(large, small) }
}
