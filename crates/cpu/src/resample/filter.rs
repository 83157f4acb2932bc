//! How much a sample counts at a distance.

/// The curve that weighs the samples around a position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    Linear,
    /// Keys's piecewise cubic, with this slope at a distance of one.
    Cubic(f64),
}

impl Profile {
    /// The cubic that PyTorch uses.
    pub const CUBIC: Profile = Profile::Cubic(-0.75);

    /// The distance from which the weight is zero.
    pub(super) fn radius(self) -> usize {
        if self == Profile::Linear { 1 } else { 2 }
    }

    /// The polynomial that gives the weight at distances from `piece` to `piece + 1`, lowest power first.
    pub(super) fn piece(self, piece: usize) -> [f64; 4] {
        match (self, piece) {
            (Profile::Linear, 0) => [1.0, -1.0, 0.0, 0.0],
            (Profile::Cubic(a), 0) => [1.0, 0.0, -a - 3.0, a + 2.0],
            (Profile::Cubic(a), 1) => [-4.0 * a, 8.0 * a, -5.0 * a, a],
            _ => [0.0; 4],
        }
    }

    pub(super) fn weight(self, distance: f64) -> f64 {
        self.piece(distance as usize).iter().rev().fold(0.0, |sum, coefficient| sum * distance + coefficient)
    }
}

/// A profile, and how it is laid over an axis.
#[derive(Clone, Copy, Debug)]
pub struct Filter {
    pub profile: Profile,
    /// How many times wider the profile is made. Matching the step between outputs prevents aliasing.
    pub stretch: f64,
    /// Whether samples past the ends are left out. Otherwise the end samples stand in for them.
    pub exclude_outside: bool,
}

impl From<Profile> for Filter {
    fn from(profile: Profile) -> Filter {
        Filter { profile, stretch: 1.0, exclude_outside: false }
    }
}
