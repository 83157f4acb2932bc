//! From floats to blocks. `formats.rs` describes the layouts.

use std::array::from_fn;

use tenon_core::{DType, Encoding, Inputs, Kernel, Nature, Output, Result, bail, bf16, ensure, f16};
use tenon_cpu::matmul::pieces;
use tenon_cpu::parallel;
use tenon_cpu::strided::cast_loop;

use super::fit::{Grid, best, peak, reciprocal};
use super::float8::Float8;
use super::formats::{GROUP, HALF};

const LONGEST_BLOCK: usize = 256;

/// From contiguous floats of any dtype, which are whole blocks, to their bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Encode(Encoding);

/// Fills the blocks of some values.
type Encoder = fn(Encoding, &[f32], &mut [u8]) -> Result<()>;

impl Encode {
    pub fn new(encoding: Encoding) -> Result<Encode> {
        encoder(encoding).map(|_| Encode(encoding))
    }
}

fn encoder(encoding: Encoding) -> Result<Encoder> {
    Ok(match encoding {
        Encoding::Q4_0 | Encoding::Q5_0 => |encoding, values, bytes| each(encoding, values, bytes, centred),
        Encoding::Q4_1 | Encoding::Q5_1 => |encoding, values, bytes| each(encoding, values, bytes, spanning),
        Encoding::Q8_0 => |encoding, values, bytes| each(encoding, values, bytes, signed_bytes),
        Encoding::Q4K | Encoding::Q5K => |encoding, values, bytes| each(encoding, values, bytes, with_six_bit_header),
        Encoding::Q6K => |encoding, values, bytes| each(encoding, values, bytes, six_bits),
        _ if encoding.block_len() == 1 => narrow_floats,
        _ => bail!(Argument, "Tenon reads {encoding}, but does not encode to it"),
    })
}

impl Kernel for Encode {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let encoding = self.0;
        let input = inputs[0];
        let encoder = encoder(self.0)?;
        assert!(input.is_contiguous());
        let len = encoding.block_len();
        let widen = cast_loop(input.dtype(), DType::F32);
        parallel::rows(input.numel() / len, 8 * len, outputs[0].slice_mut::<u8>(), |blocks, bytes| {
            let mut values = [0f32; LONGEST_BLOCK];
            let parts = pieces(blocks.start * len..blocks.end * len, LONGEST_BLOCK);
            parts.zip(bytes.chunks_mut(encoding.bytes_of(LONGEST_BLOCK))).try_for_each(|(part, bytes)| {
                // SAFETY: the part is within the input, and fits the array.
                unsafe {
                    widen(values.as_mut_ptr().cast(), input.data().add(part.start * input.dtype().size()), part.len())
                };
                encoder(encoding, &values[..part.len()], bytes)
            })
        })
    }

    fn nature(&self) -> Nature {
        Nature::Checking
    }
}

fn narrow_floats(encoding: Encoding, values: &[f32], bytes: &mut [u8]) -> Result<()> {
    let float8 = Float8::of(encoding);
    for (&value, bytes) in values.iter().zip(bytes.chunks_exact_mut(encoding.block_bytes())) {
        match float8 {
            Some(float) => bytes[0] = float.encode(value),
            None if encoding == Encoding::F16 => bytes.copy_from_slice(&f16::from_f32(value).to_le_bytes()),
            None => bytes.copy_from_slice(&bf16::from_f32(value).to_le_bytes()),
        }
    }
    Ok(())
}

/// `fill` gets a block of zeros, and gives `None` if a scale is beyond f16.
fn each<const N: usize>(
    encoding: Encoding,
    values: &[f32],
    bytes: &mut [u8],
    fill: fn(Encoding, &[f32; N], &mut [u8]) -> Option<()>,
) -> Result<()> {
    if let Some(value) = values.iter().find(|value| !value.is_finite()) {
        bail!(Numeric, "{encoding} cannot hold {value}");
    }
    bytes.fill(0);
    for (values, block) in values.as_chunks().0.iter().zip(bytes.chunks_exact_mut(encoding.block_bytes())) {
        ensure!(fill(encoding, values, block).is_some(), Numeric, "{encoding} cannot hold {:e}", peak(values));
    }
    Ok(())
}

/// Gives the value as it has been rounded.
fn put_f16(block: &mut [u8], position: usize, value: f32) -> Option<f32> {
    let half = Some(f16::from_f32(value)).filter(|half| half.is_finite())?;
    block[position..][..2].copy_from_slice(&half.to_le_bytes());
    Some(half.to_f32())
}

/// Nibbles in the last 16 bytes, and any fifth bits in the four before them.
fn put_group(block: &mut [u8], quants: [u8; GROUP]) {
    let (header, nibbles) = block.split_at_mut(block.len() - HALF);
    for (index, quant) in quants.into_iter().enumerate() {
        nibbles[index % 16] |= (quant & 15) << (index / 16 * 4);
        if quant > 15 {
            header[header.len() - 4 + index / 8] |= 1 << (index % 8);
        }
    }
}

/// The value of the largest magnitude gets the lowest quant, which is the furthest from zero.
fn centred(encoding: Encoding, values: &[f32; GROUP], block: &mut [u8]) -> Option<()> {
    let zero: u8 = if encoding == Encoding::Q4_0 { 8 } else { 16 };
    let scale = peak(values) / -f32::from(zero);
    put_group(
        block,
        values.map(|value| ((value * reciprocal(scale) + (f32::from(zero) + 0.5)) as u8).min(2 * zero - 1)),
    );
    put_f16(block, 0, scale).map(drop)
}

fn spanning(encoding: Encoding, values: &[f32; GROUP], block: &mut [u8]) -> Option<()> {
    let grid = Grid::spanning(values, if encoding == Encoding::Q4_1 { 15 } else { 31 });
    put_group(block, grid.quants(values));
    put_f16(block, 0, grid.scale).and(put_f16(block, 2, grid.min)).map(drop)
}

fn signed_bytes(_: Encoding, values: &[f32; GROUP], block: &mut [u8]) -> Option<()> {
    let scale = peak(values).abs() / 127.0;
    block[2..].copy_from_slice(&values.map(|value| ((value * reciprocal(scale)).round() as i8).cast_unsigned()));
    put_f16(block, 0, scale).map(drop)
}

/// Writes the f16 unit in which `largest` is at most `steps`. Rounding it down could leave a small one at zero.
fn put_unit(block: &mut [u8], position: usize, largest: f32, steps: f32) -> Option<f32> {
    let rounded = f16::from_f32(largest / steps);
    let is_short = rounded.to_f32() * (steps + 0.5) < largest;
    put_f16(block, position, f16::from_bits(rounded.to_bits() + u16::from(is_short)).to_f32())
}

/// The whole numbers of `unit` on either side of `value`.
fn neighbours(value: f32, unit: f32, most: f32) -> [f32; 2] {
    let steps = value * reciprocal(unit);
    [steps.floor(), steps.ceil()].map(|steps| steps.clamp(-most, most))
}

fn with_six_bit_header(encoding: Encoding, values: &[f32; 256], block: &mut [u8]) -> Option<()> {
    let top = if encoding == Encoding::Q4K { 15 } else { 31 };
    let groups = values.as_chunks::<GROUP>().0;
    let ideals: [Grid; 8] = from_fn(|group| Grid::fitted(&groups[group], top));
    let unit = put_unit(block, 0, peak(&ideals.map(|grid| grid.scale)).abs(), 63.0)?;
    let min_unit = put_unit(block, 2, peak(&ideals.map(|grid| grid.min)).abs(), 63.0)?;
    let grid_of = |[scale, min]: [f32; 2]| Grid { scale: unit * scale, min: -min_unit * min, top };
    let first_nibble = block.len() - 128;
    for (group, (values, ideal)) in groups.iter().zip(ideals).enumerate() {
        let mins = neighbours(-ideal.min, min_unit, 63.0);
        let pairs =
            neighbours(ideal.scale.max(0.0), unit, 63.0).into_iter().flat_map(|scale| mins.map(|min| [scale, min]));
        let factors = best(pairs, |&factors| grid_of(factors).error(values));
        let [scale, min] = factors.map(|factor| factor as u8);
        if group < 4 {
            block[4 + group] = scale;
            block[8 + group] = min;
        } else {
            block[group] |= scale >> 4 << 6;
            block[4 + group] |= min >> 4 << 6;
            block[8 + group] = scale & 15 | (min & 15) << 4;
        }
        for (index, quant) in grid_of(factors).quants(values).into_iter().enumerate() {
            block[first_nibble + group / 2 * 32 + index] |= (quant & 15) << (group % 2 * 4);
            block[16 + index] |= quant >> 4 << group;
        }
    }
    Some(())
}

fn six_bits(_: Encoding, values: &[f32; 256], block: &mut [u8]) -> Option<()> {
    let halves = values.as_chunks::<HALF>().0;
    let ideals: [f32; 16] = from_fn(|half| peak(&halves[half]) / -32.0);
    let unit = put_unit(block, 208, peak(&ideals).abs(), 127.0)?;
    let grid_of = |factor: f32| Grid { scale: unit * factor, min: -32.0 * unit * factor, top: 63 };
    for (half, (values, ideal)) in halves.iter().zip(ideals).enumerate() {
        let candidates = [0.97, 1.0, 1.03].into_iter().flat_map(|stretch| neighbours(ideal * stretch, unit, 127.0));
        let factor = best(candidates, |&factor| grid_of(factor).error(values));
        block[192 + half] = (factor as i8).cast_unsigned();
        let (side, quarter) = (half / 8, half / 2 % 4);
        for (index, quant) in (half % 2 * 16..).zip(grid_of(factor).quants(values)) {
            block[side * 64 + quarter % 2 * 32 + index] |= (quant & 15) << (quarter / 2 * 4);
            block[128 + side * 32 + index] |= quant >> 4 << (quarter * 2);
        }
    }
    Some(())
}
