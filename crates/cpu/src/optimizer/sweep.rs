//! Applying a rule to every element: in a vector loop, and again without bounds where that left the range.

use std::ops::Range;

use super::rule::{Rule, Setting};
use crate::math::{Ieee, Unbounded};

/// How many elements are attempted in registers before any is written. Fewer wait on the divider, and more spill.
const BLOCK: usize = 64;

/// A moment beyond the rule's `M` is not touched, and may be empty.
#[inline(always)]
pub(super) fn sweep<T: Ieee, R: Rule<M>, const M: usize>(
    rule: R,
    setting: Setting,
    grads: &[T],
    parameters: &mut [T],
    [first, second]: [&mut [T]; 2],
) {
    let whole = grads.len() - grads.len() % BLOCK;
    for start in (0..whole).step_by(BLOCK) {
        let load = |values: &[T]| -> [T; BLOCK] { *values[start..].first_chunk().expect("a whole block") };
        let (grad, mut parameter) = (load(grads), load(parameters));
        let mut moments = [[T::zero(); BLOCK]; 2];
        if M > 0 {
            moments[0] = load(first);
        }
        if M > 1 {
            moments[1] = load(second);
        }
        let mut is_suspect = false;
        for lane in 0..BLOCK {
            let before: [T; M] = std::array::from_fn(|k| moments[k][lane]);
            let mut after = before;
            parameter[lane] = attempt(rule, setting, grad[lane], parameter[lane], &mut after);
            for k in 0..M {
                moments[k][lane] = after[k];
            }
            // As bits, NaN and every negative number are above infinity.
            let mut highest = parameter[lane].abs().bits();
            if R::HAS_SQUARES {
                highest = highest.max(before[0].bits()).max(after[0].bits());
            }
            is_suspect |= highest >= T::infinity().bits();
        }
        if R::HAS_SQUARES && shows_underflow::<T>(setting) {
            let before = load(first);
            for lane in 0..BLOCK {
                is_suspect |= has_underflowed(setting, grad[lane], before[lane], moments[0][lane]);
            }
        }
        if is_suspect {
            one_by_one(rule, setting, grads, parameters, [first, second], start..start + BLOCK);
            continue;
        }
        parameters[start..][..BLOCK].copy_from_slice(&parameter);
        if M > 0 {
            first[start..][..BLOCK].copy_from_slice(&moments[0]);
        }
        if M > 1 {
            second[start..][..BLOCK].copy_from_slice(&moments[1]);
        }
    }
    one_by_one(rule, setting, grads, parameters, [first, second], whole..grads.len());
}

#[inline(never)]
fn one_by_one<T: Ieee, R: Rule<M>, const M: usize>(
    rule: R,
    setting: Setting,
    grads: &[T],
    parameters: &mut [T],
    mut moments: [&mut [T]; 2],
    range: Range<usize>,
) {
    for index in range {
        let mut own = std::array::from_fn(|k| moments[k][index]);
        parameters[index] = careful_step(rule, setting, grads[index], parameters[index], &mut own);
        for (moment, value) in moments.iter_mut().zip(own) {
            moment[index] = value;
        }
    }
}

/// Whether `eps` is too small to hide the underflow of an average of squares.
#[inline(always)]
fn shows_underflow<T: Ieee>(setting: Setting) -> bool {
    setting.eps < (T::min_positive_value() / T::epsilon()).cast::<f64>().sqrt()
}

/// Whether an average of squares became subnormal, or a zero that it should not be.
#[inline(always)]
fn has_underflowed<T: Ieee>(setting: Setting, grad: T, before: T, after: T) -> bool {
    let is_idle = before.is_zero() & grad.is_zero() & (setting.decay == 0.0);
    (after < T::min_positive_value()) & !is_idle
}

/// The step in plain arithmetic.
#[inline(always)]
fn attempt<T: Ieee, R: Rule<M>, const M: usize>(
    rule: R,
    setting: Setting,
    grad: T,
    parameter: T,
    moments: &mut [T; M],
) -> T {
    rule.step(setting, grad + T::of(setting.decay) * parameter, parameter, moments)
}

/// The step, without bounds if this element needs that. So its neighbours never change its result.
fn careful_step<T: Ieee, R: Rule<M>, const M: usize>(
    rule: R,
    setting: Setting,
    grad: T,
    parameter: T,
    moments: &mut [T; M],
) -> T {
    let old_moments = *moments;
    let attempted = attempt(rule, setting, grad, parameter, moments);
    let is_lost = |squares: T| {
        squares.is_infinite()
            || shows_underflow::<T>(setting) && has_underflowed(setting, grad, old_moments[0], squares)
    };
    let needs_root = R::HAS_SQUARES && (old_moments[0] < T::zero() || is_lost(moments[0]));
    if attempted.is_finite() && !needs_root {
        return attempted;
    }
    let widen = |value: T| Unbounded::of(value.cast::<f64>());
    let narrow = |value: Unbounded<f64>| T::of(value.finish());
    let mut state = old_moments.map(widen);
    if R::HAS_SQUARES && old_moments[0] < T::zero() {
        state[0] = state[0] * state[0];
    }
    // An infinite parameter is a mask. It does not decay, and no finite step moves it.
    let (mask, start) = if parameter.is_infinite() { (parameter, T::zero()) } else { (T::zero(), parameter) };
    let stepped = rule.step(setting, widen(grad) + widen(start) * setting.decay, widen(start), &mut state);
    *moments = state.map(narrow);
    if R::HAS_SQUARES && is_lost(moments[0]) && !state[0].is_zero() {
        moments[0] = -narrow(state[0].sqrt());
    }
    narrow(stepped + widen(mask))
}
