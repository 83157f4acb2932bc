//! Transforms between real signals and their Hermitian spectra.
//!
//! A signal of even length is read as half as many complex numbers, whose spectrum is one step from its own.

use num_complex::Complex;
use tenon_cpu::vectorized;

use crate::Real;
use crate::mirror::recombine;
use crate::plan::Plan;

/// Each spectrum has the signal's length, or is cut after the Nyquist frequency.
pub fn forward<T: Real>(plan: &Plan<T>, signals: &[T], spectra: &mut [Complex<T>], space: &mut [Complex<T>], scale: T) {
    let length = plan.request.length;
    let points = plan.complex.len();
    let lines = signals.len() / length;
    let (staged, space) = space.split_at_mut(lines * points);
    if plan.request.is_paired() {
        // SAFETY: a complex number is two reals, and is aligned as they are.
        let pairs = unsafe { std::slice::from_raw_parts(signals.as_ptr().cast(), signals.len() / 2) };
        plan.complex.process_immutable_with_scratch(pairs, staged, space);
    } else {
        staged.iter_mut().zip(signals).for_each(|(point, &sample)| *point = Complex::from(sample));
        plan.complex.process_with_scratch(staged, space);
    }
    let bins = spectra.len() / lines;
    vectorized!(|isa| for (staged, spectrum) in staged.chunks_exact(points).zip(spectra.chunks_exact_mut(bins)) {
        let (lower, upper) = spectrum.split_at_mut(length / 2 + 1);
        let first = staged[0];
        if plan.request.is_paired() {
            recombine(&staged[1..], &mut lower[1..points], &plan.twiddles[1..], scale / (T::one() + T::one()), isa);
            lower[0] = Complex::from((first.re + first.im) * scale);
            lower[points] = Complex::from((first.re - first.im) * scale);
        } else {
            lower.iter_mut().zip(staged).for_each(|(bin, point)| *bin = point.scale(scale));
            lower[0].im = T::zero();
        }
        upper.iter_mut().rev().zip(&lower[1..]).for_each(|(bin, mirrored)| *bin = mirrored.conj());
    });
}

/// Each spectrum is cut after the Nyquist frequency.
pub fn inverse<T: Real>(plan: &Plan<T>, spectra: &[Complex<T>], signals: &mut [T], space: &mut [Complex<T>], scale: T) {
    let length = plan.request.length;
    let points = plan.complex.len();
    let (staged, space) = space.split_at_mut(signals.len() / length * points);
    vectorized!(|isa| for (staged, spectrum) in
        staged.chunks_exact_mut(points).zip(spectra.chunks_exact(length / 2 + 1))
    {
        if plan.request.is_paired() {
            let (first, last) = (spectrum[0].re, spectrum[points].re);
            staged[0] = Complex::new(first + last, first - last).scale(scale);
            recombine(&spectrum[1..points], &mut staged[1..], &plan.twiddles[1..], scale, isa);
        } else {
            let (lower, upper) = staged.split_at_mut(spectrum.len());
            lower.iter_mut().zip(spectrum).for_each(|(point, bin)| *point = bin.scale(scale));
            lower[0].im = T::zero();
            upper.iter_mut().rev().zip(&lower[1..]).for_each(|(point, mirrored)| *point = mirrored.conj());
        }
    });
    if plan.request.is_paired() {
        // SAFETY: a complex number is two reals, and is aligned as they are.
        let pairs = unsafe { std::slice::from_raw_parts_mut(signals.as_mut_ptr().cast(), signals.len() / 2) };
        plan.complex.process_immutable_with_scratch(staged, pairs, space);
    } else {
        plan.complex.process_with_scratch(staged, space);
        signals.iter_mut().zip(staged).for_each(|(sample, point)| *sample = point.re);
    }
}
