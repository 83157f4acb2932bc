//! Loops for f16 and bf16 that widen, compute and round without leaving the registers.
//!
//! Staging the conversions in blocks serves every function, but takes several times as long as a sum itself.

use tenon_core::{Element, bf16, f16};

use super::function::{Operands, Parameters, conjure};
use crate::isa::{AHEAD, Isa, prefetch_run};
use crate::strided::{binary16, round_to_bf16};

/// A cache line of elements.
const CHUNK: usize = 32;

pub(super) trait Half: Element {
    /// In any order that `narrow` undoes.
    fn widen(halves: &[Self; CHUNK], isa: Isa) -> [f32; CHUNK];
    fn narrow(values: &[f32; CHUNK], isa: Isa) -> [Self; CHUNK];
}

impl Half for f16 {
    #[inline(always)]
    fn widen(halves: &[f16; CHUNK], isa: Isa) -> [f32; CHUNK] {
        let mut values = [0.0; CHUNK];
        binary16::widen(&mut values, halves, isa);
        values
    }

    #[inline(always)]
    fn narrow(values: &[f32; CHUNK], isa: Isa) -> [f16; CHUNK] {
        let mut halves = [f16::ZERO; CHUNK];
        binary16::narrow(&mut halves, values, isa);
        halves
    }
}

/// Two neighbours are taken as one word, so nothing crosses a lane.
impl Half for bf16 {
    #[inline(always)]
    fn widen(halves: &[bf16; CHUNK], _: Isa) -> [f32; CHUNK] {
        // SAFETY: any bits are a word.
        let (words, mut values) =
            (unsafe { std::mem::transmute::<[bf16; CHUNK], [u32; CHUNK / 2]>(*halves) }, [0.0; CHUNK]);
        for (index, word) in words.into_iter().enumerate() {
            values[index] = f32::from_bits(word << 16);
            values[CHUNK / 2 + index] = f32::from_bits(word & 0xffff_0000);
        }
        values
    }

    #[inline(always)]
    fn narrow(values: &[f32; CHUNK], _: Isa) -> [bf16; CHUNK] {
        let mut words = [0; CHUNK / 2];
        for (index, word) in words.iter_mut().enumerate() {
            *word = round_to_bf16(values[index]) >> 16 | round_to_bf16(values[CHUNK / 2 + index]) & 0xffff_0000;
        }
        // SAFETY: any bits are a bf16.
        unsafe { std::mem::transmute::<[u32; CHUNK / 2], [bf16; CHUNK]>(words) }
    }
}

/// # Safety
/// That of [`Loop::run`](super::Loop::run), and a value of `F` must have been seen.
pub(super) unsafe fn run<H: Half, const N: usize, const P: usize, F>(
    output: *mut u8,
    operands: &Operands,
    parameters: &Parameters,
    len: usize,
) where
    F: Fn([f32; N], [f32; P]) -> f32 + Copy,
{
    let numbers: [f32; P] = std::array::from_fn(|k| parameters[k].to());
    let (results, sources) = (output.cast::<[H; CHUNK]>(), operands.map(<*const u8>::cast::<[H; CHUNK]>));
    let (whole, rest) = (len / CHUNK, len % CHUNK);
    // SAFETY: the caller's promise.
    let function = unsafe { conjure::<F>() };
    crate::vectorized!(|isa| for chunk in 0..whole {
        let (mut widened, mut values) = ([[0.0; CHUNK]; N], [0.0; CHUNK]);
        for k in 0..N {
            prefetch_run(sources[k].wrapping_add(chunk).wrapping_byte_add(AHEAD), 1);
            // SAFETY: a whole chunk of the operand.
            widened[k] = H::widen(unsafe { &*sources[k].add(chunk) }, isa);
        }
        for (lane, value) in values.iter_mut().enumerate() {
            *value = function(std::array::from_fn(|k| widened[k][lane]), numbers);
        }
        prefetch_run(results.wrapping_add(chunk).wrapping_byte_add(AHEAD), 1);
        // SAFETY: a whole chunk of the output.
        unsafe { results.add(chunk).write(H::narrow(&values, isa)) };
    });
    if rest > 0 {
        let mut padded = [[H::default(); CHUNK]; N];
        let mut last = [H::default(); CHUNK];
        let mut staged = *operands;
        // SAFETY: the rest of each operand becomes a whole chunk, and as much of the result is copied back.
        unsafe {
            for (k, chunk) in padded.iter_mut().enumerate() {
                chunk.as_mut_ptr().copy_from_nonoverlapping(sources[k].add(whole).cast(), rest);
                staged[k] = chunk.as_ptr().cast();
            }
            run::<H, N, P, F>(last.as_mut_ptr().cast(), &staged, parameters, CHUNK);
            results.add(whole).cast::<H>().copy_from_nonoverlapping(last.as_ptr(), rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use tenon_core::Scalar;

    use super::*;
    use crate::pointwise::{ADD, ADD_SCALED, DIVIDE, MULTIPLY};

    fn rounds_the_f32_result<H: Half>(from_bits: fn(u16) -> H) {
        let a: Vec<H> = (0..u16::MAX).map(from_bits).collect();
        let b: Vec<H> = (0..u16::MAX).map(|bits| from_bits(bits ^ bits.wrapping_mul(40_503) >> 5)).collect();
        let definitions: [fn(f32, f32) -> f32; 4] =
            [|a, b| a + b, |a, b| b.mul_add(-3.0, a), |a, b| a * b, |a, b| a / b];
        for (function, definition) in [&ADD, &ADD_SCALED, &MULTIPLY, &DIVIDE].into_iter().zip(definitions) {
            let code = function.select(H::DTYPE).unwrap().for_half(H::DTYPE).unwrap();
            let mut found = a.clone();
            let operands = [&a, &b, &a, &b].map(|operand| operand.as_ptr().cast());
            // SAFETY: all three are that long.
            unsafe { (code.run)(found.as_mut_ptr().cast(), &operands, &[Scalar::Int(-3); _], a.len()) };
            for ((a, b), found) in a.iter().zip(&b).zip(found) {
                let [expected, found] = [definition(a.cast(), b.cast()).cast::<H>(), found].map(H::cast::<f32>);
                assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "{a:?}, {b:?}");
            }
        }
    }

    #[test]
    fn every_half_gives_the_rounded_f32_result() {
        rounds_the_f32_result(f16::from_bits);
        rounds_the_f32_result(bf16::from_bits);
    }
}
