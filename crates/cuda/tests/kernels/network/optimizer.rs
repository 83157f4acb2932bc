//! Optimizers. Both devices take the same correctly rounded steps, so they agree exactly.

use tenon_core::DType::{F32, F64};
use tenon_cpu::optimizer::{Method, OptimizerStep};

use super::{drawn_from, range_of};
use crate::harness::{Array, Dice, Within, compare};

fn methods(eps: f64) -> [Method; 7] {
    [
        Method::Sgd { momentum: 0.0, nesterov: false },
        Method::Sgd { momentum: 0.9, nesterov: false },
        Method::Sgd { momentum: 0.9, nesterov: true },
        Method::RmsProp { alpha: 0.99, eps, momentum: 0.0 },
        Method::RmsProp { alpha: 0.99, eps, momentum: 0.5 },
        Method::Adam { betas: [0.9, 0.999], eps, decoupled: false },
        Method::Adam { betas: [0.9, 0.999], eps, decoupled: true },
    ]
}

/// Takes three steps from moments of zero, with a new gradient for each.
fn descend(method: Method, weight_decay: f64, mut draw: impl FnMut() -> Array) {
    let parameter = draw();
    let zeros = Array::from_fn(parameter.dtype, &parameter.layout.sizes, |_| 0.0);
    let mut state = vec![parameter];
    state.extend(method.moments().iter().map(|_| zeros.clone()));
    for step in 1..=3 {
        let kernel = OptimizerStep { method, rate: 0.1, weight_decay, step };
        state = compare(&kernel, &[Some(&draw())], &Vec::from_iter(&state), Within::Exactly);
    }
}

#[test]
fn every_method_steps() {
    let mut dice = Dice(1);
    for method in methods(1e-8) {
        for (sizes, weight_decay) in [(&[3, 101][..], 0.01), (&[], 0.0), (&[0], 0.0)] {
            descend(method, weight_decay, || dice.array(F32, sizes));
        }
    }
}

#[test]
fn steps_survive_the_ends_of_the_range() {
    let mut dice = Dice(2);
    for (dtype, first_method) in [(F32, 0), (F64, 4)] {
        let (largest, smallest) = range_of(dtype);
        let sizes = [0.0, smallest / 8.0, smallest.sqrt(), 0.7, 100.0 * largest.sqrt(), largest, f64::INFINITY];
        let values = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]));
        for (eps, weight_decay) in [(1e-8, 0.5), (0.0, 0.0)] {
            for &method in &methods(eps)[first_method..] {
                descend(method, weight_decay, || drawn_from(&mut dice, &values, dtype, &[400]));
            }
        }
    }
}
