//! The learning rate as a function of how many steps have been taken.

use std::f64::consts::PI;

#[derive(Clone, Copy, Default)]
pub(crate) struct Schedule {
    /// The rate rises in a line for this many steps, and the decay starts after them.
    pub warm_up: i64,
    pub decay: Decay,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Decay {
    #[default]
    None,
    Step {
        period: i64,
        factor: f64,
    },
    Cosine {
        steps: i64,
        floor: f64,
    },
}

impl Schedule {
    pub fn rate(self, base: f64, steps_taken: i64) -> f64 {
        if steps_taken < self.warm_up {
            return base * (steps_taken + 1) as f64 / self.warm_up as f64;
        }
        let since = steps_taken - self.warm_up;
        match self.decay {
            Decay::None => base,
            Decay::Step { period, factor } => base * factor.powf((since / period) as f64),
            Decay::Cosine { steps, floor } => {
                floor + (base - floor) * (1.0 + (PI * since.min(steps) as f64 / steps as f64).cos()) / 2.0
            }
        }
    }
}
