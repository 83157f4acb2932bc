//! Sorting entries: by counting digits where the keys have few, and by comparison otherwise.

use tenon_core::{Result, memory};

use super::key::Entry;

/// Shorter lines do not pay for clearing the counters.
const SHORTEST: usize = 256;
const MOST_PASSES: u32 = 4;

/// Sorts `entries`, which are in order of position. `spare` is workspace that the caller keeps between lines.
pub(super) fn sort<E: Entry>(entries: &mut Vec<E>, spare: &mut Vec<E>) -> Result<()> {
    if entries.len() < SHORTEST {
        entries.sort_unstable();
        return Ok(());
    }
    let (lowest, highest) =
        entries.iter().fold((u64::MAX, 0), |(low, high), entry| (low.min(entry.key()), high.max(entry.key())));
    let bits = u64::BITS - (highest - lowest).leading_zeros();
    let passes = bits.div_ceil(if entries.len() < 4096 { 8 } else { 11 });
    if passes > MOST_PASSES {
        entries.sort_unstable();
        return Ok(());
    }
    if spare.len() != entries.len() {
        *spare = memory::vec_with_capacity(entries.len())?;
        spare.resize(entries.len(), E::default());
    }
    let digit_bits = bits.div_ceil(passes.max(1));
    let mut starts = vec![0usize; 1 << digit_bits];
    for pass in 0..passes {
        let mask = starts.len() - 1;
        let digit = |entry: E| ((entry.key() - lowest) >> (pass * digit_bits)) as usize & mask;
        starts.fill(0);
        entries.iter().for_each(|&entry| starts[digit(entry)] += 1);
        starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
        for &entry in &*entries {
            let start = &mut starts[digit(entry)];
            spare[*start] = entry;
            *start += 1;
        }
        std::mem::swap(entries, spare);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_width_sorts_as_comparison_does() {
        for (len, bits) in [(300, 0), (300, 1), (300, 9), (300, 32), (5000, 23), (5000, 44), (5000, 63)] {
            let key = |position: usize| (position as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1 >> (63 - bits);
            let mut entries: Vec<u128> = (0..len).map(|position| Entry::new(key(position) + 77, position)).collect();
            let mut expected = entries.clone();
            expected.sort_unstable();
            sort(&mut entries, &mut Vec::new()).unwrap();
            assert_eq!(entries, expected, "{len} keys of {bits} bits");
        }
    }
}
