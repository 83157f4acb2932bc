//! Eigenvalues and singular values of one matrix.
//!
//! faer's iterations compare against absolute thresholds and are silently wrong away from unit scale. So everything
//! here is given finite matrices whose largest element is near 1.

pub mod general;
pub mod hermitian;
pub mod jacobi;
mod schur;
pub mod singular;

/// An element of a fixed vector for checking a result with. They are near ±1, in no pattern that a matrix shares.
fn probe(index: usize) -> f64 {
    let bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (0.75 + f64::from((bits >> 32) as u16) / 131_072.0) * if bits >> 63 == 0 { 1.0 } else { -1.0 }
}
