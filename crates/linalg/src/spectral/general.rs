//! The eigenproblem of a general matrix.
//!
//! faer's blocked iteration is the fast one, but it does not report a failure to converge, and its eigenvectors of a
//! defective matrix overflow. So its answer is checked, and the plain algorithm, which also serves small matrices,
//! takes over when the check fails.

use faer::complex::Complex;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::traits::num_traits::Float;
use faer::{ColMut, Par};
use tenon_core::Result;
use tenon_core::memory::{self, Scratch};

use super::schur;
use crate::dense::vector::{Scale, dot, norm, subtract_multiple};
use crate::dense::{Stack, view, view_mut};
use crate::number::{Number, Real};

/// The largest order at which the plain algorithm is the faster.
const PLAIN: usize = 32;

/// Room to solve problems of one order.
pub struct Solver<T: Number> {
    work: Scratch<T>,
    complex_work: Scratch<T::Complex>,
    weights: Scratch<T::Part>,
}

impl<T: Number> Solver<T> {
    pub fn new(n: usize) -> Result<Self> {
        let (work, complex_work) = (memory::scratch(n * (n + 2))?, memory::scratch(n * (n + 2))?);
        Ok(Solver { work, complex_work, weights: memory::scratch(n)? })
    }

    /// Finds the eigenvalues of `a`, which is destroyed, and its eigenvectors unless there is no room for them. Tells
    /// whether the iteration converged.
    pub fn decompose(&mut self, a: &mut [T], values: &mut [T::Complex], vectors: &mut [T::Complex]) -> Result<bool> {
        let n = values.len();
        balance(a, &mut self.weights);
        let scale = Scale::normalize(a).unwrap_or(Scale::ONE);
        let is_solved = n > PLAIN && {
            self.decompose_blocked(a, values, vectors)?;
            vectors.chunks_exact_mut(n).for_each(|vector| normalize(vector, false));
            is_consistent(a, values, vectors, &mut self.complex_work)
        };
        if !is_solved && !schur::decompose(a, values, vectors, &mut self.work, &mut self.complex_work) {
            return Ok(false);
        }
        for (j, &value) in values.iter().enumerate().take(vectors.len() / n) {
            let (earlier, vector) = vectors[..(j + 1) * n].split_at_mut(j * n);
            if T::IS_REAL && value.im() < T::Part::ZERO {
                vector.iter_mut().zip(&earlier[(j - 1) * n..]).for_each(|(x, twin)| *x = twin.conjugate());
                continue;
            }
            vector.iter_mut().zip(&*self.weights).for_each(|(x, &weight)| *x = x.scaled(weight));
            normalize(vector, T::IS_REAL && value.im() == T::Part::ZERO);
        }
        values.iter_mut().for_each(|value| *value = scale.undo(*value));
        Ok(true)
    }

    fn decompose_blocked(&mut self, a: &mut [T], values: &mut [T::Complex], vectors: &mut [T::Complex]) -> Result<()> {
        let n = values.len();
        let wanted = if vectors.is_empty() { ComputeEigenvectors::No } else { ComputeEigenvectors::Yes };
        let request = evd::evd_scratch::<T>(n, ComputeEigenvectors::No, wanted, Par::Seq, Default::default());
        let mut stack = Stack::new(request)?;
        let (first, rest) = self.work.split_at_mut(n);
        let (second, packed) = rest.split_at_mut(n);
        let right = (!vectors.is_empty()).then(|| view_mut(packed, n, n, n));
        // faer takes two conjugate pairs for equal if a product of two gaps is under ε times the sum of all elements.
        // At unit scale that spoils the vectors of a large matrix, and the product grows faster than the sum.
        let gain = T::Part::of(n.next_power_of_two() as f64);
        a.iter_mut().for_each(|x| *x = x.scaled(gain));
        T::eigen(view(a, n, n, n), first, second, right, stack.get());
        a.iter_mut().chain(&mut *first).chain(&mut *second).for_each(|x| *x = x.scaled(gain.recip()));
        for j in 0..n {
            values[j] = if T::IS_REAL { Number::new(first[j].re(), second[j].re()) } else { first[j].to_complex() };
        }
        // The columns of a conjugate pair hold the real and the imaginary part of its first vector.
        for (j, vector) in vectors.chunks_exact_mut(n).enumerate() {
            let column = |j: usize| &packed[j.min(n - 1) * n..][..n];
            for (i, x) in vector.iter_mut().enumerate() {
                *x = match values[j].im() {
                    im if !T::IS_REAL || im == T::Part::ZERO => column(j)[i].to_complex(),
                    im if im > T::Part::ZERO => Number::new(column(j)[i].re(), column(j + 1)[i].re()),
                    _ => Number::new(column(j.saturating_sub(1))[i].re(), -column(j)[i].re()),
                };
            }
        }
        Ok(())
    }
}

/// faer's entry for each kind of number. Real eigenvalues come in two parts, and complex ones leave `im` alone.
pub trait Eigen: Sized {
    fn eigen(
        a: faer::MatRef<'_, Self>,
        re: &mut [Self],
        im: &mut [Self],
        vectors: Option<faer::MatMut<'_, Self>>,
        stack: &mut faer::dyn_stack::MemStack,
    );
}

macro_rules! eigen {
    ($($T:ty: $entry:ident($($part:ident),+);)+) => {$(
        impl Eigen for $T {
            fn eigen(
                a: faer::MatRef<'_, Self>,
                re: &mut [Self],
                im: &mut [Self],
                vectors: Option<faer::MatMut<'_, Self>>,
                stack: &mut faer::dyn_stack::MemStack,
            ) {
                let [$($part),+, ..] = [re, im].map(|part| ColMut::from_slice_mut(part).as_diagonal_mut());
                // Its only error is for input that is not finite.
                let _ = evd::$entry(a, $($part),+, None, vectors, Par::Seq, stack, Default::default());
            }
        }
    )+};
}

eigen! {
    f32: evd_real(re, im);
    f64: evd_real(re, im);
    Complex<f32>: evd_cplx(values);
    Complex<f64>: evd_cplx(values);
}

/// Replaces `a` by `D⁻¹ a D`, with powers of two in `D` that even out the norms of each row and its column. That keeps
/// the eigenvalues of a matrix in mixed units, such as a companion matrix, from drowning in its largest elements.
fn balance<T: Number>(a: &mut [T], weights: &mut [T::Part]) {
    let n = weights.len();
    let two = T::Part::of(2.0);
    let limit = T::Part::tiny().sqrt();
    weights.fill(T::Part::ONE);
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for j in 0..n {
            let column = dot(&a[j * n..][..n], &a[j * n..][..n]).re().sqrt();
            let row = a[j..].iter().step_by(n).fold(T::Part::ZERO, |sum, x| sum + x.squared_modulus()).sqrt();
            if column.min(row) < limit || column.max(row) < two * two * column.min(row) {
                continue;
            }
            let factor = two.powi(tenon_core::Element::cast::<i32>((row / column).log2() / two));
            if (limit..limit.recip()).contains(&(weights[j] * factor)) {
                a[j * n..][..n].iter_mut().for_each(|x| *x = x.scaled(factor));
                a[j..].iter_mut().step_by(n).for_each(|x| *x = x.scaled(factor.recip()));
                weights[j] *= factor;
                is_settled = false;
            }
        }
    }
}

/// Gives a complex vector length 1 and makes its largest element real, as LAPACK does. `is_real` says that the others
/// should then be real too.
fn normalize<T: Number>(vector: &mut [T], is_real: bool) {
    if !(T::Part::tiny().sqrt()..T::Part::max_value().sqrt()).contains(&dot(vector, vector).re()) {
        Scale::normalize(vector);
    }
    let squares = vector.iter().map(|x| x.squared_modulus()).enumerate();
    let (largest, square) = squares.fold((0, T::Part::ZERO), |best, next| if next.1 > best.1 { next } else { best });
    let turn = vector[largest].conjugate().scaled(square.sqrt().recip());
    vector.iter_mut().for_each(|x| *x = if is_real { T::from_real((*x * turn).re()) } else { *x * turn });
    vector[largest] = T::from_real(vector[largest].re());
    let factor = norm(vector).recip();
    vector.iter_mut().for_each(|x| *x = x.scaled(factor));
}

/// Checks in O(n²) that the eigenvalues sum to the traces of `A` and `A²`, that a real matrix has its pairs in order,
/// and that `A V x = V Λ x` for one `x`.
fn is_consistent<T: Number>(a: &[T], values: &[T::Complex], vectors: &[T::Complex], work: &mut [T::Complex]) -> bool {
    let n = values.len();
    let size = norm(a);
    let rounding = T::Part::epsilon() * T::Part::of(n as f64);
    let bound = rounding * size;
    let widest = |widest: T::Part, column: &[T]| widest.max(column.iter().fold(T::Part::ZERO, |sum, x| sum + x.size()));
    let (mut trace, mut square_trace) = (T::Complex::ZERO, T::Complex::ZERO);
    for (j, &value) in values.iter().enumerate() {
        trace += a[j * n + j].to_complex() - value;
        square_trace += (0..n).fold(T::ZERO, |sum, i| sum + a[j * n + i] * a[i * n + j]).to_complex() - value * value;
    }
    let is_paired = |j: usize| values[j].im() >= T::Part::ZERO || j > 0 && values[j - 1] == values[j].conjugate();
    let (mixture, residual) = work[..2 * n].split_at_mut(n);
    mixture.fill(T::Complex::ZERO);
    residual.fill(T::Complex::ZERO);
    for (j, vector) in vectors.chunks_exact(n).enumerate() {
        let weight = probe::<T::Complex>(j);
        subtract_multiple(mixture, weight, vector);
        subtract_multiple(residual, weight * values[j], vector);
    }
    for (column, &weight) in a.chunks_exact(n).zip(&*mixture) {
        residual.iter_mut().zip(column).for_each(|(x, element)| *x -= element.to_complex() * weight);
    }
    (!T::IS_REAL || (0..n).all(is_paired))
        && trace.modulus() <= bound * T::Part::of(4.0)
        && square_trace.modulus() <= bound * T::Part::of(4.0) * size
        && norm(residual) <= bound.min(rounding * T::Part::of(4.0) * a.chunks_exact(n).fold(T::Part::ZERO, widest))
}

/// An element near ±1 of a vector whose signs follow no pattern that a matrix would share.
fn probe<T: Number>(index: usize) -> T {
    let bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let magnitude = 0.75 + f64::from((bits >> 32) as u16) / 131_072.0;
    T::from_real(T::Part::of(if bits >> 63 == 0 { magnitude } else { -magnitude }))
}
