//! The eigenvalues of a real tridiagonal matrix, by Pal, Walker and Kahan's QR iteration, which takes no square roots.

use tenon_core::Result;

use super::Band;

/// The matrix is taken 2^400 times too large, so that the squares of its small elements do not underflow.
const LIFT: f64 = f64::from_bits((1023 + 400) << 52);
/// After this many sweeps without a new eigenvalue, it need only be accurate beside the largest.
const PATIENT_SWEEPS: usize = 8;
const MOST_SWEEPS: usize = 60;

/// Leaves the eigenvalues on the diagonal, to within `epsilon`. Tells whether the iteration converged.
pub fn eigenvalues(band: &mut Band, epsilon: f64) -> bool {
    let (diagonal, squares) = (&mut *band.diagonal, &mut *band.beside);
    diagonal.iter_mut().for_each(|x| *x *= LIFT);
    squares.iter_mut().for_each(|x| *x = (*x * LIFT).powi(2));
    let mut end = diagonal.len();
    let mut sweeps = 0;
    let tolerance = (epsilon / 2.0).powi(2);
    while end > 1 && sweeps < MOST_SWEEPS {
        let floor = if sweeps < PATIENT_SWEEPS { f64::MIN_POSITIVE } else { tolerance * LIFT * LIFT };
        let splits = |&i: &usize| squares[i - 1] <= floor.max(tolerance * (diagonal[i - 1] * diagonal[i]).abs());
        let start = (1..end).rfind(splits).unwrap_or(0);
        if start > 0 {
            squares[start - 1] = 0.0;
        }
        if start + 1 == end {
            (end, sweeps) = (start, 0);
        } else {
            sweep(&mut diagonal[start..end], &mut squares[start..end - 1]);
            sweeps += 1;
        }
    }
    diagonal.iter_mut().for_each(|x| *x /= LIFT);
    end <= 1
}

/// One step with Wilkinson's shift, on a matrix whose elements beside the diagonal have these `squares`.
fn sweep(diagonal: &mut [f64], squares: &mut [f64]) {
    let last = squares.len();
    let half_gap = (diagonal[last - 1] - diagonal[last]) / 2.0;
    let radius = (half_gap * half_gap + squares[last - 1]).sqrt();
    let shift = diagonal[last] - squares[last - 1] / (half_gap + radius.copysign(half_gap));
    // The squares of the rotation's cosine and sine.
    let mut cosine = 1.0;
    let mut sine = 0.0;
    let mut gamma = diagonal[0] - shift;
    let mut pivot = gamma * gamma;
    for i in 0..last {
        let (square, next) = (squares[i], diagonal[i + 1]);
        let length = pivot + square;
        if i > 0 {
            squares[i - 1] = sine * length;
        }
        let old_cosine = cosine;
        let old_gamma = gamma;
        let secant = length / pivot;
        (cosine, sine) = (pivot / length, square / length);
        gamma = cosine * (next - shift) - sine * old_gamma;
        diagonal[i] = old_gamma + (next - gamma);
        pivot = if secant < LIFT { gamma * secant * gamma } else { old_cosine * square };
    }
    (squares[last - 1], diagonal[last]) = (sine * pivot, shift + gamma);
}

/// Leaves the singular values of a bidiagonal matrix on its diagonal. With their negatives they are the eigenvalues of
/// the tridiagonal matrix that has the same elements in turn beside a diagonal of zeros.
pub fn singular_values(band: &mut Band, epsilon: f64) -> Result<bool> {
    let n = band.diagonal.len();
    let mut doubled = Band::zeros(2 * n)?;
    for (pair, (&on, &beside)) in
        doubled.beside.as_chunks_mut().0.iter_mut().zip(band.diagonal.iter().zip(&*band.beside))
    {
        *pair = [on, beside];
    }
    let converged = eigenvalues(&mut doubled, epsilon);
    doubled.diagonal.sort_unstable_by(f64::total_cmp);
    band.diagonal.iter_mut().zip(&doubled.diagonal[n..]).for_each(|(value, found)| *value = found.abs());
    Ok(converged)
}
