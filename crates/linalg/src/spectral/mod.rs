//! Eigenvalues and singular values of one matrix.
//!
//! faer's iterations compare against absolute thresholds and are silently wrong away from unit scale. So everything
//! here is given finite matrices whose largest element is near 1. Even there its fast methods
//! fail on some matrices without saying so, and each answer is checked before it is believed.

pub mod general;
pub mod hermitian;
mod probe;
mod schur;
pub mod singular;

/// The order below which QR iteration is faster than dividing and conquering.
const LEAF: usize = 64;
