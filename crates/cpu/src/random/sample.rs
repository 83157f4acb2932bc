//! Distributions whose parameters are the same for every element.

use tenon_core::{Bool, DType, Element, Inputs, Kernel, Nature, Output, Result, bf16, f16};

use super::Source;
use super::philox::join;
use super::real::{Real, exponential, normal_pair};
use crate::strided::{BATCH, generate};
use crate::vectorized;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// From `low` up to `high`, which is left out even after rounding to the output's dtype.
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        std: f64,
    },
    Exponential {
        rate: f64,
    },
    Bernoulli {
        probability: f64,
    },
    /// From `first` to `last`, both included. No probability is off by more than a 2^32th of itself.
    Integers {
        first: i64,
        last: i64,
    },
}

/// Fills a contiguous output with independent draws. Each part of a complex number is a draw of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub source: Source,
    pub distribution: Distribution,
}

impl Kernel for Sample {
    fn run(&self, _: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let whole = &mut outputs[0];
        assert!(whole.is_contiguous());
        let dtype = whole.dtype().to_real();
        let sizes = [(whole.numel() * whole.dtype().size() / dtype.size()) as i64];
        // SAFETY: these are the bytes of `whole`, which is not used again.
        let output = &mut unsafe { Output::new(whole.data_mut(), dtype, &sizes, &[1]) };
        let source = &self.source;
        let is_double = dtype == DType::F64;
        match self.distribution {
            Distribution::Uniform { low, high } if is_double => uniform::<f64>(source, output, low, high),
            Distribution::Uniform { low, high } => uniform::<f32>(source, output, low, high),
            Distribution::Normal { mean, std } if is_double => normal(source, output, mean, std),
            Distribution::Normal { mean, std } => normal(source, output, mean as f32, std as f32),
            Distribution::Exponential { rate } => {
                draw(source, output, |words: &[u32; 2]| exponential::<f64>(words) / rate)
            }
            Distribution::Bernoulli { probability } => draw(source, output, |&[word]| succeeds(word, probability)),
            Distribution::Integers { first, last } => integers(source, output, first, last),
        }
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

/// Gives `transform` a batch of values, the position of the first, and `words_each` words for each, in whole blocks.
pub(super) fn in_batches<T: Element>(
    source: &Source,
    output: &mut Output<'_>,
    words_each: usize,
    transform: &(dyn Fn(usize, &mut [T], &[u32]) + Sync),
) -> Result<()> {
    let stream = source.reserve(output.numel() * words_each);
    generate(output, 4 * words_each, &|start, values: &mut [T]| {
        let mut space = [[0; 4]; BATCH];
        transform(start, values, stream.words(start * words_each / 4, values.len() * words_each, &mut space));
    })
}

#[inline(always)]
fn draw<T: Element, const WORDS: usize>(
    source: &Source,
    output: &mut Output<'_>,
    value: impl Fn(&[u32; WORDS]) -> T + Sync,
) -> Result<()> {
    in_batches(source, output, WORDS, &|_, values: &mut [T], words| {
        vectorized!(for (slot, words) in values.iter_mut().zip(words.as_chunks().0) {
            *slot = value(words);
        });
    })
}

#[inline(always)]
pub(super) fn succeeds(word: u32, probability: f64) -> Bool {
    (f64::from(word) < probability * (1u64 << 32) as f64).into()
}

fn uniform<T: Real>(source: &Source, output: &mut Output<'_>, low: f64, high: f64) -> Result<()> {
    let largest = just_below(high, output.dtype()).max(low).cast::<T>();
    let width = (high - low).cast::<T>();
    let low = low.cast::<T>();
    in_batches(source, output, T::WORDS, &|_, values: &mut [T], words| {
        vectorized!(for (slot, words) in values.iter_mut().zip(words.chunks_exact(T::WORDS)) {
            let value = low + width * T::unit(words);
            *slot = if value < largest { value } else { largest };
        });
    })
}

/// The value of a float `dtype` that comes before the one nearest to `bound`.
pub fn just_below(bound: f64, dtype: DType) -> f64 {
    let previous = |bits: u16| if (1..0x8000).contains(&bits) { bits - 1 } else { (bits | 0x8000) + 1 };
    match dtype {
        DType::F16 => f16::from_bits(previous(bound.cast::<f16>().to_bits())).into(),
        DType::BF16 => bf16::from_bits(previous(bound.cast::<bf16>().to_bits())).into(),
        DType::F32 => (bound as f32).next_down().into(),
        _ => bound.next_down(),
    }
}

fn normal<T: Real>(source: &Source, output: &mut Output<'_>, mean: T, std: T) -> Result<()> {
    in_batches(source, output, T::WORDS, &|_, values: &mut [T], words| {
        let (pairs, odd) = values.as_chunks_mut::<2>();
        vectorized!(for (pair, words) in pairs.iter_mut().zip(words.chunks_exact(2 * T::WORDS)) {
            let [x, y] = normal_pair::<T>(words);
            *pair = [mean + std * x, mean + std * y];
        });
        if let [last] = odd {
            *last = mean + std * normal_pair::<T>(&words[2 * T::WORDS * pairs.len()..])[0];
        }
    })
}

/// `count` times the fraction that the words spell, rounded down.
#[inline(always)]
pub(super) fn below(count: u64, words: &[u32]) -> u64 {
    let scale =
        |carry: u64, digit: &[u32]| ((u128::from(join(digit)) * u128::from(count) + u128::from(carry)) >> 64) as u64;
    words.chunks_exact(2).fold(0, scale)
}

fn integers(source: &Source, output: &mut Output<'_>, first: i64, last: i64) -> Result<()> {
    match last.abs_diff(first) + 1 {
        count if count <= 1 << 32 => {
            draw(source, output, |words: &[u32; 2]| first.wrapping_add_unsigned(below(count, words)))
        }
        count => draw(source, output, |words: &[u32; 4]| first.wrapping_add_unsigned(below(count, words))),
    }
}
