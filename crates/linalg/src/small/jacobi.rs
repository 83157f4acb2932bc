//! Jacobi's method across lanes.
//!
//! A lane that needs no rotation gets the identity, which changes at most the sign of a zero.

use faer::traits::num_traits::Float;

use super::{LANES, Lanes, ORDER, Pack, lanes, set_identity, zeros};
use crate::dense::vectorized;
use crate::number::{Number, Real};

/// Convergence is quadratic, and takes fewer than ten.
const SWEEPS: usize = 40;

/// Matrices of `m` rows and `n` columns, each with the product `V` of the rotations that its columns have had.
pub struct Group<T> {
    a: Pack<T>,
    v: Pack<T>,
    m: usize,
    n: usize,
    /// `n`, or 0 if `V` is not wanted.
    v_rows: usize,
}

/// The unitary `[[c, s], [-s̄, c]]` that makes a Hermitian `[[a, g], [ḡ, b]]` into `diag(a - shift, b + shift)`.
struct Rotation<T: Number> {
    c: Lanes<T::Part>,
    s: Lanes<T>,
    shift: Lanes<T::Part>,
}

impl<T: Number> Rotation<T> {
    #[inline(always)]
    fn new(a: &Lanes<T::Part>, b: &Lanes<T::Part>, g: &Lanes<T>, active: &Lanes<bool>) -> Self {
        let (zero, one) = (T::Part::ZERO, T::Part::ONE);
        let mut rotation = Rotation { c: [one; LANES], s: [T::ZERO; LANES], shift: [zero; LANES] };
        for lane in 0..LANES {
            let gap = (b[lane] - a[lane]) * T::Part::of(0.5);
            let coupling = g[lane].squared_modulus();
            let radius = (gap * gap + coupling).sqrt();
            let slope = (gap + if gap < zero { -radius } else { radius }).recip();
            let slope = if active[lane] { slope } else { zero };
            let c = (one + g[lane].scaled(slope).squared_modulus()).sqrt().recip();
            (rotation.c[lane], rotation.s[lane], rotation.shift[lane]) =
                (c, g[lane].scaled(slope * c), slope * coupling);
        }
        rotation
    }

    /// Multiplies the first `rows` of columns `p < q` from the right.
    #[inline(always)]
    fn apply(&self, columns: &mut Pack<T>, rows: usize, p: usize, q: usize) {
        let (before, after) = columns.split_at_mut(q);
        for (x, y) in before[p][..rows].iter_mut().zip(&mut after[0]) {
            let (old_x, old_y) = (*x, *y);
            for lane in 0..LANES {
                let (c, s) = (self.c[lane], self.s[lane]);
                x[lane] = old_x[lane].scaled(c) - s.conjugate() * old_y[lane];
                y[lane] = s * old_x[lane] + old_y[lane].scaled(c);
            }
        }
    }
}

impl<T: Number> Group<T> {
    pub fn new(m: usize, n: usize, vectors: bool) -> Self {
        Group { a: zeros(), v: zeros(), m, n, v_rows: if vectors { n } else { 0 } }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, matrix: &[T]) {
        for j in 0..self.n {
            self.a[j].iter_mut().zip(&matrix[j * self.m..][..self.m]).for_each(|(row, &x)| row[lane] = x);
        }
    }

    /// Column `j` of a matrix. Adding zero removes the one trace of the other lanes.
    #[inline(always)]
    pub fn column(&self, lane: usize, j: usize, target: &mut [T]) {
        target.iter_mut().zip(&self.a[j]).for_each(|(x, row)| *x = row[lane] + T::ZERO);
    }

    /// Column `j` of a matrix's `V`.
    #[inline(always)]
    pub fn vector(&self, lane: usize, j: usize, target: &mut [T]) {
        target.iter_mut().zip(&self.v[j]).for_each(|(x, row)| *x = row[lane] + T::ZERO);
    }

    #[inline(always)]
    pub fn diagonal(&self, lane: usize, j: usize) -> T::Part {
        self.a[j][j][lane].re() + T::Part::ZERO
    }

    /// Rotates Hermitian matrices until they are diagonal. Gives the first lane that did not converge.
    pub fn diagonalize(&mut self) -> Option<usize> {
        vectorized!(self.sweep(
            #[inline(always)]
            |group, p, q| {
                let (a, b) = (lanes(|lane| group.a[p][p][lane].re()), lanes(|lane| group.a[q][q][lane].re()));
                let g = group.a[q][p];
                let active = is_coupled(&a, &b, &g, T::Part::epsilon());
                if active.contains(&true) {
                    let rotation = Rotation::new(&a, &b, &g, &active);
                    rotation.apply(&mut group.a, group.n, p, q);
                    rotation.apply(&mut group.v, group.v_rows, p, q);
                    group.a[p][p] = lanes(|lane| T::from_real(a[lane] - rotation.shift[lane]));
                    group.a[q][q] = lanes(|lane| T::from_real(b[lane] + rotation.shift[lane]));
                    group.a[q][p] = lanes(|lane| if active[lane] { T::ZERO } else { g[lane] });
                    // Symmetry gives the rows from the columns.
                    for k in (0..group.n).filter(|&k| k != q) {
                        group.a[k][q] = lanes(|lane| group.a[q][k][lane].conjugate());
                    }
                    for k in (0..group.n).filter(|&k| k != p) {
                        group.a[k][p] = lanes(|lane| group.a[p][k][lane].conjugate());
                    }
                }
                active
            }
        ))
    }

    /// Rotates the columns until they are orthogonal. Gives the first lane that did not converge.
    pub fn orthogonalize(&mut self) -> Option<usize> {
        let tolerance = T::Part::epsilon() * T::Part::of(self.m as f64);
        // What cancellation leaves of a dependent column would otherwise shrink by ε each sweep until it underflowed.
        let negligible = T::Part::epsilon().powi(4);
        vectorized!(self.sweep(
            #[inline(always)]
            |group, p, q| {
                let (mut a, mut b, mut g) = ([T::Part::ZERO; LANES], [T::Part::ZERO; LANES], [T::ZERO; LANES]);
                for (x, y) in group.a[p][..group.m].iter().zip(&group.a[q]) {
                    for lane in 0..LANES {
                        a[lane] += x[lane].squared_modulus();
                        b[lane] += y[lane].squared_modulus();
                        g[lane] += x[lane].conjugate() * y[lane];
                    }
                }
                let coupled = is_coupled(&a, &b, &g, tolerance);
                let active = lanes(|lane| coupled[lane] & (a[lane] > negligible) & (b[lane] > negligible));
                if active.contains(&true) {
                    let rotation = Rotation::new(&a, &b, &g, &active);
                    rotation.apply(&mut group.a, group.m, p, q);
                    rotation.apply(&mut group.v, group.v_rows, p, q);
                }
                active
            }
        ))
    }

    /// Visits every pair of columns until `rotate` reports that no lane needed it.
    #[inline(always)]
    fn sweep(&mut self, rotate: impl Fn(&mut Self, usize, usize) -> Lanes<bool>) -> Option<usize> {
        set_identity(&mut self.v, self.v_rows);
        let mut unsettled = [false; LANES];
        for _ in 0..SWEEPS {
            unsettled = [false; LANES];
            // Pairs with the same sum share no column, so their rotations overlap in the pipeline.
            for sum in 1..2 * self.n {
                for p in (sum + 1).saturating_sub(self.n)..sum.div_ceil(2) {
                    let active = rotate(self, p, sum - p);
                    unsettled = lanes(|lane| unsettled[lane] | active[lane]);
                }
            }
            if !unsettled.contains(&true) {
                break;
            }
        }
        unsettled.iter().position(|&lane| lane)
    }
}

/// Whether `g` matters beside the geometric mean of `a` and `b`.
#[inline(always)]
fn is_coupled<T: Number>(a: &Lanes<T::Part>, b: &Lanes<T::Part>, g: &Lanes<T>, tolerance: T::Part) -> Lanes<bool> {
    lanes(|lane| g[lane].squared_modulus() > (a[lane] * b[lane]).abs() * (tolerance * tolerance) + T::Part::tiny())
}

/// Where each of some keys goes in a stable ascending sort. Counting has no branch to mispredict.
#[inline(always)]
pub fn ranks<R: Real>(keys: &[R]) -> [usize; ORDER] {
    let mut ranks = [0; ORDER];
    for i in 0..keys.len() {
        for j in 0..i {
            let is_before = keys[i] < keys[j];
            ranks[j] += usize::from(is_before);
            ranks[i] += usize::from(!is_before);
        }
    }
    ranks
}
