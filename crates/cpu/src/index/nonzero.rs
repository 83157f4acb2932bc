//! Where a mask is true.

use tenon_core::{Bool, Inputs, Kernel, Output, Result, bail, ensure};

const SHORT_LINE: i64 = 32;

/// Writes a row of coordinates for each true element, in row-major order. The operator counted them to size the output.
#[derive(Clone, Debug, PartialEq)]
pub struct Nonzero;

impl Kernel for Nonzero {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let mask = inputs[0].slice::<Bool>();
        let sizes = inputs[0].sizes();
        let output = outputs[0].slice_mut::<i64>();
        let Some((&len, outer)) = sizes.split_last().filter(|_| !output.is_empty()) else { return Ok(()) };
        if len < SHORT_LINE && !outer.is_empty() {
            return by_distances(mask, sizes, output);
        }
        let mut coordinates = tenon_core::Dims::from_elem(0, outer.len());
        let mut found = 0;
        let rank = sizes.len();
        for line in mask.chunks_exact(len as usize) {
            for (first, group) in (0..).step_by(64).zip(line.chunks(64)) {
                let mut bits = bits_of(group);
                let end = found + bits.count_ones() as usize * rank;
                ensure!(end <= output.len(), Argument, "the mask changed while it was being read");
                for (axis, &coordinate) in coordinates.iter().enumerate() {
                    output[found..end].chunks_exact_mut(rank).for_each(|row| row[axis] = coordinate);
                }
                while bits != 0 {
                    found += rank;
                    output[found - 1] = first + i64::from(bits.trailing_zeros());
                    bits &= bits - 1;
                }
            }
            for (coordinate, &size) in coordinates.iter_mut().zip(outer).rev() {
                *coordinate = if *coordinate + 1 == size { 0 } else { *coordinate + 1 };
                if *coordinate != 0 {
                    break;
                }
            }
        }
        ensure!(found == output.len(), Argument, "the mask changed while it was being read");
        Ok(())
    }
}

/// Takes no notice of lines, and moves the coordinates on by the distance from one true element to the next.
fn by_distances(mask: &[Bool], sizes: &[i64], output: &mut [i64]) -> Result<()> {
    let mut coordinates = vec![0; sizes.len()];
    let mut rows = output.chunks_exact_mut(sizes.len());
    let mut position = 0;
    for (first, group) in (0..).step_by(64).zip(mask.chunks(64)) {
        let mut bits = bits_of(group);
        while bits != 0 {
            let Some(row) = rows.next() else { bail!(Argument, "the mask changed while it was being read") };
            let next = first + u64::from(bits.trailing_zeros());
            let mut carry = next - std::mem::replace(&mut position, next);
            for ((coordinate, written), &size) in coordinates.iter_mut().zip(row).zip(sizes).rev() {
                let (sum, size) = (*coordinate + carry, size as u64);
                carry = if sum < 2 * size { u64::from(sum >= size) } else { sum / size };
                *coordinate = sum - carry * size;
                *written = *coordinate as i64;
            }
            bits &= bits - 1;
        }
    }
    ensure!(rows.len() == 0, Argument, "the mask changed while it was being read");
    Ok(())
}

/// A bit for each of at most 64 elements, which spares a branch on each.
fn bits_of(group: &[Bool]) -> u64 {
    let mut bytes = [0u8; 64];
    bytes.iter_mut().zip(group).for_each(|(byte, flag)| *byte = flag.get().into());
    // The product gathers the low bit of each byte in the top one.
    let packed = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | packed(eight))
}
