//! The layout of each kind of block. This is all that decoding and both kinds of product know of it.
//!
//! Every weight is `scale × (quant - zero) + min`. A format unpacks as many blocks at once as a vector has pieces, so
//! that each shift is the same all along the vector.

use tenon_core::Encoding;

use crate::vector::{MOST_PIECES, NONE, Vector, halves};

/// The weights that are unpacked together.
pub const GROUP: usize = 32;
pub const HALF: usize = GROUP / 2;

/// One group of each block, in two halves.
#[derive(Clone, Copy)]
pub struct Group<V> {
    pub quants: [V; 2],
    /// The same in all the lanes of a piece.
    pub scales: [V; 2],
    pub mins: [V; 2],
}

impl<V: Vector> Group<V> {
    #[inline(always)]
    fn new(quants: [V; 2], scale: V, min: V) -> Self {
        Group { quants, scales: [scale; 2], mins: [min; 2] }
    }

    #[inline(always)]
    fn without_min(quants: [V; 2], scale: V) -> Self {
        Group::new(quants, scale, scale.floats(0.0))
    }
}

/// What is done with the groups of a block.
pub trait Take<V> {
    /// `index` counts the groups of the block.
    fn take(&mut self, index: usize, group: Group<V>);
}

/// A whole block for each piece, on a processor that has `V`.
#[derive(Clone, Copy)]
pub struct Blocks<'a, V> {
    rows: &'a [*const u8; MOST_PIECES],
    start: usize,
    vector: std::marker::PhantomData<V>,
}

impl<'a, V: Vector> Blocks<'a, V> {
    /// # Safety
    /// The processor has `V`, and a block of the format that will be unpacked is `start` bytes into each of the `rows`.
    #[inline(always)]
    pub unsafe fn new(rows: &'a [*const u8; MOST_PIECES], start: usize) -> Self {
        Blocks { rows, start, vector: std::marker::PhantomData }
    }

    #[inline(always)]
    fn at(self, offset: usize) -> V {
        // SAFETY: the promise of `new`. No format reads a piece that ends after its block.
        unsafe { V::gather(self.rows, self.start + offset) }
    }

    #[inline(always)]
    fn f16_at(self, offset: usize) -> V {
        // SAFETY: as for `at`.
        unsafe { V::gather_f16(self.rows, self.start + offset) }
    }

    /// Four bytes of fifth bits, and then nibbles.
    #[inline(always)]
    fn five_bits_at(self, offset: usize) -> [V; 2] {
        let [first, second] = nibbles(self.at(offset + 4));
        // SAFETY: as for `at`.
        let fifths = |half: usize| unsafe { halves(self.rows, V::PIECES, self.start + offset + 2 * half) };
        [first.with_fifth_bits(fifths(0)), second.with_fifth_bits(fifths(1))]
    }

    #[inline(always)]
    fn two_at(self, offset: usize) -> [V; 2] {
        [self.at(offset), self.at(offset + 16)]
    }
}

pub trait Format {
    const ENCODING: Encoding;
    /// The quant that stands for zero. It is a multiple of 4.
    const ZERO: u8;
    const HAS_MINS: bool = false;
    /// Whether the halves of a group have different scales.
    const HAS_HALF_GROUPS: bool = false;
    /// Whether quants go beyond 6 bits.
    const IS_FULL: bool = false;

    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>);
}

/// Evaluates `$body` with `$F` as the format of an encoding that has one, and `$other` for a narrow float.
macro_rules! with_format {
    ($encoding:expr, $F:ident => $body:expr, $other:expr) => {
        $crate::encoding::with_format!(@ $encoding, $F, $body, $other, Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2K Q3K Q4K Q5K Q6K NBits4 NBits8)
    };
    (@ $encoding:expr, $F:ident, $body:expr, $other:expr, $($name:ident)+) => {
        match $encoding {
            $(tenon_core::Encoding::$name => {
                type $F = $crate::encoding::formats::$name;
                $body
            })+
            _ => $other,
        }
    };
}
pub(crate) use with_format;

/// Repeats a statement for each group of a K-quant, so that its offsets and shifts are constants.
macro_rules! for_each_group {
    ($index:ident => $body:expr) => { for_each_group!(@ $index, $body, 0 1 2 3 4 5 6 7) };
    (@ $index:ident, $body:expr, $($value:literal)+) => {$({
        let $index: usize = $value;
        $body;
    })+};
}

#[inline(always)]
fn nibbles<V: Vector>(bytes: V) -> [V; 2] {
    [bytes.bits(0, 4, 0), bytes.bits(4, 4, 0)]
}

/// [`Vector::bits`] of both halves.
#[inline(always)]
fn bits<V: Vector>([first, second]: [V; 2], from: usize, width: u32, to: u32) -> [V; 2] {
    [first.bits(from as u32, width, to), second.bits(from as u32, width, to)]
}

#[inline(always)]
fn joined<V: Vector>(low: [V; 2], high: [V; 2]) -> [V; 2] {
    [low[0].or(high[0]), low[1].or(high[1])]
}

/// An f16 scale, and 16 bytes whose low nibbles are the first half.
pub struct Q4_0;

impl Format for Q4_0 {
    const ENCODING: Encoding = Encoding::Q4_0;
    const ZERO: u8 = 8;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        taker.take(0, Group::without_min(nibbles(blocks.at(2)), blocks.f16_at(0)));
    }
}

/// An f16 scale, an f16 min, and nibbles.
pub struct Q4_1;

impl Format for Q4_1 {
    const ENCODING: Encoding = Encoding::Q4_1;
    const ZERO: u8 = 0;
    const HAS_MINS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        taker.take(0, Group::new(nibbles(blocks.at(4)), blocks.f16_at(0), blocks.f16_at(2)));
    }
}

/// An f16 scale, 32 fifth bits, and nibbles.
pub struct Q5_0;

impl Format for Q5_0 {
    const ENCODING: Encoding = Encoding::Q5_0;
    const ZERO: u8 = 16;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let quants = blocks.five_bits_at(2);
        taker.take(0, Group::without_min(quants, blocks.f16_at(0)));
    }
}

/// An f16 scale, an f16 min, 32 fifth bits, and nibbles.
pub struct Q5_1;

impl Format for Q5_1 {
    const ENCODING: Encoding = Encoding::Q5_1;
    const ZERO: u8 = 0;
    const HAS_MINS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let quants = blocks.five_bits_at(4);
        taker.take(0, Group::new(quants, blocks.f16_at(0), blocks.f16_at(2)));
    }
}

/// An f16 scale, and 32 signed bytes.
pub struct Q8_0;

impl Format for Q8_0 {
    const ENCODING: Encoding = Encoding::Q8_0;
    const ZERO: u8 = 128;
    const IS_FULL: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let [first, second] = blocks.two_at(2);
        let quants = [first.xor(first.bytes(0x80)), second.xor(second.bytes(0x80))];
        taker.take(0, Group::without_min(quants, blocks.f16_at(0)));
    }
}

/// For ONNX's `MatMulNBits`: an f32 scale, an f32 min, and nibbles.
pub struct NBits4;

impl Format for NBits4 {
    const ENCODING: Encoding = Encoding::NBits4;
    const ZERO: u8 = 8;
    const HAS_MINS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let header = blocks.at(0);
        taker.take(0, Group::new(nibbles(blocks.at(8)), header.spread([0, 1, 2, 3]), header.spread([4, 5, 6, 7])));
    }
}

/// The same with 32 unsigned bytes.
pub struct NBits8;

impl Format for NBits8 {
    const ENCODING: Encoding = Encoding::NBits8;
    const ZERO: u8 = 128;
    const HAS_MINS: bool = true;
    const IS_FULL: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let header = blocks.at(0);
        taker.take(0, Group::new(blocks.two_at(8), header.spread([0, 1, 2, 3]), header.spread([4, 5, 6, 7])));
    }
}

/// The factor of each half of a group: `unit` times its byte among `factors`.
#[inline(always)]
fn of_halves<V: Vector>(unit: V, factors: V, group: usize) -> [V; 2] {
    let first = 2 * group as u8;
    [unit.times(factors.spread_byte(first)), unit.times(factors.spread_byte(first + 1))]
}

/// The same for signed bytes.
#[inline(always)]
fn signed_of_halves<V: Vector>(unit: V, factors: V, group: usize) -> [V; 2] {
    // At the top of a lane a byte keeps its sign.
    let unit = unit.times(unit.floats(1.0 / (1 << 24) as f32));
    let first = factors.spread([NONE, NONE, NONE, 2 * group as u8]);
    let second = factors.spread([NONE, NONE, NONE, 2 * group as u8 + 1]);
    [unit.times(first.to_floats()), unit.times(second.to_floats())]
}

#[inline(always)]
fn negated<V: Vector>(floats: V) -> V {
    floats.xor(floats.floats(-0.0))
}

/// 16 bytes with a half group's scale and min in their nibbles, 64 of 2-bit quants, and the f16 units of both.
pub struct Q2K;

impl Format for Q2K {
    const ENCODING: Encoding = Encoding::Q2K;
    const ZERO: u8 = 0;
    const HAS_MINS: bool = true;
    const HAS_HALF_GROUPS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let [scales, mins] = nibbles(blocks.at(0));
        let unit = blocks.f16_at(80);
        let min_unit = negated(blocks.f16_at(82));
        for_each_group!(group => {
            let quants = bits(blocks.two_at(16 + group / 4 * 32), group % 4 * 2, 2, 0);
            let (scales, mins) = (of_halves(unit, scales, group), of_halves(min_unit, mins, group));
            taker.take(group, Group { quants, scales, mins });
        });
    }
}

/// 32 bytes of third bits, 64 of 2-bit quants, 12 with 16 scales of 6 bits that count from -32, and their f16 unit.
pub struct Q3K;

impl Format for Q3K {
    const ENCODING: Encoding = Encoding::Q3K;
    const ZERO: u8 = 4;
    const HAS_HALF_GROUPS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let tail = blocks.at(94);
        let unit = blocks.f16_at(108);
        for_each_group!(group => {
            let low = bits(blocks.two_at(32 + group / 4 * 32), group % 4 * 2, 2, 0);
            let quants = joined(low, bits(blocks.two_at(0), group, 1, 2));
            let scales = [unit.times(q3_scale(tail, 2 * group as u8)), unit.times(q3_scale(tail, 2 * group as u8 + 1))];
            taker.take(group, Group { quants, scales, mins: [unit.floats(0.0); 2] });
        });
    }
}

/// The scales begin at the third byte of `tail`: 8 bytes of low nibbles, and 4 of high pairs of bits.
#[inline(always)]
fn q3_scale<V: Vector>(tail: V, half: u8) -> V {
    let low = tail.spread([2 + half % 8, NONE, NONE, NONE]).bits(u32::from(half / 8 * 4), 4, 0);
    let high = tail.spread([10 + half % 4, NONE, NONE, NONE]).bits(u32::from(half / 4 * 2), 2, 4);
    low.or(high).to_floats().plus(tail.floats(-32.0))
}

/// What Q4_K and Q5_K begin with: the f16 units of the scales and of the mins, and 12 bytes with 8 of each, of 6 bits.
#[derive(Clone, Copy)]
struct SixBitHeader<V> {
    unit: V,
    min_unit: V,
    /// The scales, and then the mins, a byte each.
    factors: V,
}

impl<V: Vector> SixBitHeader<V> {
    #[inline(always)]
    fn new(blocks: Blocks<'_, V>) -> Self {
        const N: u8 = NONE;
        let header = blocks.at(0);
        let [low, high] = nibbles(header);
        // The first four of each are whole in their bytes, whose top bits belong to the last four.
        let first = header.bits(0, 6, 0).shuffle(header.pieces([4, 5, 6, 7, N, N, N, N, 8, 9, 10, 11, N, N, N, N]));
        let tops = header.bits(6, 2, 4).shuffle(header.pieces([N, N, N, N, 4, 5, 6, 7, N, N, N, N, 8, 9, 10, 11]));
        let of_scales = low.shuffle(header.pieces([N, N, N, N, 12, 13, 14, 15, N, N, N, N, N, N, N, N]));
        let of_mins = high.shuffle(header.pieces([N, N, N, N, N, N, N, N, N, N, N, N, 12, 13, 14, 15]));
        let factors = first.or(tops).or(of_scales).or(of_mins);
        SixBitHeader { unit: blocks.f16_at(0), min_unit: negated(blocks.f16_at(2)), factors }
    }

    #[inline(always)]
    fn group(self, index: usize, quants: [V; 2]) -> Group<V> {
        let scale = self.unit.times(self.factors.spread_byte(index as u8));
        Group::new(quants, scale, self.min_unit.times(self.factors.spread_byte(8 + index as u8)))
    }
}

/// That header, and 128 bytes, of which each 32 hold two groups in their nibbles.
pub struct Q4K;

impl Format for Q4K {
    const ENCODING: Encoding = Encoding::Q4K;
    const ZERO: u8 = 0;
    const HAS_MINS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let header = SixBitHeader::new(blocks);
        for_each_group!(group => {
            let quants = bits(blocks.two_at(16 + group / 2 * 32), group % 2 * 4, 4, 0);
            taker.take(group, header.group(group, quants));
        });
    }
}

/// The same, with 32 bytes of fifth bits after the header.
pub struct Q5K;

impl Format for Q5K {
    const ENCODING: Encoding = Encoding::Q5K;
    const ZERO: u8 = 0;
    const HAS_MINS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let header = SixBitHeader::new(blocks);
        let fifths = blocks.two_at(16);
        for_each_group!(group => {
            let low = bits(blocks.two_at(48 + group / 2 * 32), group % 2 * 4, 4, 0);
            taker.take(group, header.group(group, joined(low, bits(fifths, group, 1, 4))));
        });
    }
}

/// 128 bytes of low nibbles, 64 of high pairs of bits, 16 signed scales, and their f16 unit.
pub struct Q6K;

impl Format for Q6K {
    const ENCODING: Encoding = Encoding::Q6K;
    const ZERO: u8 = 32;
    const HAS_HALF_GROUPS: bool = true;

    #[inline(always)]
    fn unpack<V: Vector>(blocks: Blocks<'_, V>, taker: &mut impl Take<V>) {
        let factors = blocks.at(192);
        let unit = blocks.f16_at(208);
        for_each_group!(group => {
            let (side, quarter) = (group / 4, group % 4);
            let low = bits(blocks.two_at(side * 64 + quarter % 2 * 32), quarter / 2 * 4, 4, 0);
            let quants = joined(low, bits(blocks.two_at(128 + side * 32), quarter * 2, 2, 4));
            let scales = signed_of_halves(unit, factors, group);
            taker.take(group, Group { quants, scales, mins: [unit.floats(0.0); 2] });
        });
    }
}
