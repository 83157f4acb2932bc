//! Floats of 8 bits.

use tenon_core::Encoding;

/// What the largest exponent means, and which bytes are NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    /// Infinities and NaN, as in the wider floats.
    Ieee,
    /// Only the largest magnitude is NaN.
    Finite,
    /// What would be minus zero is the one NaN.
    UnsignedZero,
    /// There is no sign and no mantissa, and 255 is NaN.
    PowersOfTwo,
}

#[derive(Clone, Copy)]
pub struct Float8 {
    mantissa_bits: u32,
    bias: u32,
    edge: Edge,
}

impl Float8 {
    pub fn of(encoding: Encoding) -> Option<Float8> {
        let (mantissa_bits, bias, edge) = match encoding {
            Encoding::F8E4M3 => (3, 7, Edge::Finite),
            Encoding::F8E5M2 => (2, 15, Edge::Ieee),
            Encoding::F8E4M3Fnuz => (3, 8, Edge::UnsignedZero),
            Encoding::F8E5M2Fnuz => (2, 16, Edge::UnsignedZero),
            Encoding::F8E8M0 => (0, 127, Edge::PowersOfTwo),
            _ => return None,
        };
        Some(Float8 { mantissa_bits, bias, edge })
    }

    /// The byte of the largest finite value.
    #[inline(always)]
    fn largest(self) -> u32 {
        match self.edge {
            Edge::Ieee => 0x7f - (1 << self.mantissa_bits),
            Edge::Finite => 0x7e,
            Edge::UnsignedZero => 0x7f,
            Edge::PowersOfTwo => 0xfe,
        }
    }

    /// The distance between subnormal values.
    #[inline(always)]
    fn least(self) -> f32 {
        f32::from_bits((128 - self.bias - self.mantissa_bits) << 23)
    }

    /// It has no branch that depends on the byte, so that a loop over it is vectorized.
    #[inline(always)]
    pub fn decode(self, byte: u8) -> f32 {
        let byte = u32::from(byte);
        if self.edge == Edge::PowersOfTwo {
            return if byte == 0xff { f32::NAN } else { f32::from_bits((byte << 23).max(1 << 22)) };
        }
        let magnitude = byte & 0x7f;
        let normal = f32::from_bits((magnitude << (23 - self.mantissa_bits)) + ((127 - self.bias) << 23));
        let finite = if magnitude >> self.mantissa_bits == 0 { magnitude as i32 as f32 * self.least() } else { normal };
        let is_infinite = (self.edge == Edge::Ieee) & (magnitude == self.largest() + 1);
        let is_nan = (magnitude > self.largest()) | (self.edge == Edge::UnsignedZero) & (byte == 0x80);
        let unsigned = match () {
            () if is_infinite => f32::INFINITY,
            () if is_nan => f32::NAN,
            () => finite,
        };
        f32::from_bits(unsigned.to_bits() | (byte & 0x80) << 24)
    }

    /// To the nearest value, with ties to even. Too large a one becomes what it does in PyTorch.
    pub fn encode(self, value: f32) -> u8 {
        let bits = value.abs().to_bits();
        let sign = u32::from(value.is_sign_negative()) << 7;
        if self.edge == Edge::PowersOfTwo {
            let is_least = bits == 1 << 22;
            return if is_least { 0 } else { ((bits + (1 << 22)) >> 23).min(0xff) as u8 };
        }
        let dropped = 23 - self.mantissa_bits;
        let magnitude = match bits.checked_sub((127 - self.bias) << 23).filter(|rebiased| rebiased >> 23 > 0) {
            Some(rebiased) => (rebiased + (1 << (dropped - 1)) - 1 + (rebiased >> dropped & 1)) >> dropped,
            None => (value.abs() / self.least()).round_ties_even() as u32,
        };
        (match self.edge {
            Edge::UnsignedZero if magnitude > self.largest() => 0x80,
            Edge::UnsignedZero if magnitude == 0 => 0,
            _ if value.is_nan() => 0x7f,
            Edge::Ieee => sign | magnitude.min(self.largest() + 1),
            _ => sign | magnitude.min(self.largest()),
        }) as u8
    }
}
