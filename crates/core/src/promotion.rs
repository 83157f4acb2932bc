//! The dtype in which operands of different dtypes meet.

use crate::{Category, DType, Result, bail};

/// How much say an operand has. A weaker one matters only if its category is higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// A plain number.
    Number,
    /// A tensor of rank 0.
    RankZero,
    /// Any other tensor.
    Dimensioned,
}

/// Finds the common dtype of the operands that are added to it.
#[derive(Default)]
pub struct Promotion {
    by_strength: [Option<DType>; 3],
}

impl Promotion {
    pub fn add(&mut self, dtype: DType, strength: Strength) -> Result<()> {
        // A number is held at full width, but asks only for its category's default dtype.
        let dtype = match (strength, dtype) {
            (Strength::Number, DType::F64) => DType::F32,
            (Strength::Number, DType::C128) => DType::C64,
            _ => dtype,
        };
        let slot = &mut self.by_strength[strength as usize];
        *slot = Some(match (*slot, dtype) {
            (None, _) => dtype,
            // An integer number is held as i64 unless it is too large, which says nothing of its sign.
            (Some(DType::U64), DType::I64) | (Some(DType::I64), DType::U64) if strength == Strength::Number => {
                DType::U64
            }
            (Some(seen), _) => seen.promote(dtype)?,
        });
        Ok(())
    }

    /// The common dtype; f32 if there were no operands.
    pub fn finish(self) -> Result<DType> {
        let mut weakest_first = self.by_strength.into_iter().flatten();
        let weakest = weakest_first.next().unwrap_or(DType::F32);
        weakest_first.try_fold(weakest, |weak, strong| match (strong.category(), weak.category()) {
            (strong_kind, weak_kind) if strong_kind >= weak_kind => Ok(strong),
            (Category::Float, _) if strong == DType::BF16 => Ok(DType::C64),
            (Category::Float, _) => strong.to_complex(),
            _ => Ok(weak),
        })
    }
}

impl DType {
    /// The smallest dtype that holds the values of both, by PyTorch's rules, and NumPy's for unsigned integers.
    pub fn promote(self, other: DType) -> Result<DType> {
        if self == other {
            return Ok(self);
        }
        let rank = |dtype: DType| (dtype.category(), dtype.size());
        let (low, high) = if rank(self) <= rank(other) { (self, other) } else { (other, self) };
        Ok(match (low.category(), high.category()) {
            (Category::Integer, Category::Integer) if low.is_unsigned() != high.is_unsigned() => {
                let (unsigned, signed) = if low.is_unsigned() { (low, high) } else { (high, low) };
                match unsigned {
                    _ if signed.size() > unsigned.size() => signed,
                    DType::U8 => DType::I16,
                    DType::U16 => DType::I32,
                    DType::U32 => DType::I64,
                    _ => bail!(DType, "no integer dtype holds both {unsigned} and {signed}"),
                }
            }
            (Category::Float, Category::Float) if high.is_half() => DType::F32,
            (Category::Float, Category::Complex) if low == DType::F64 => DType::C128,
            _ => high,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Strength::*;
    use super::*;
    use crate::DType::*;

    fn common(operands: &[(DType, Strength)]) -> Option<DType> {
        let mut promotion = Promotion::default();
        operands.iter().try_for_each(|&(dtype, strength)| promotion.add(dtype, strength)).ok()?;
        promotion.finish().ok()
    }

    #[test]
    fn pairs_meet_in_the_smallest_dtype_that_holds_both() {
        let pairs =
            [(U8, I8, I16), (U32, I8, I64), (U16, I64, I64), (F16, BF16, F32), (I64, F16, F16), (F64, C64, C128)];
        for (a, b, both) in pairs {
            assert_eq!((a.promote(b).unwrap(), b.promote(a).unwrap()), (both, both));
        }
        assert!(U64.promote(I8).is_err());
    }

    #[test]
    fn weaker_operands_count_only_by_category() {
        assert_eq!(common(&[(U8, Dimensioned), (I64, Number)]), Some(U8));
        assert_eq!(common(&[(I64, Dimensioned), (F64, Number)]), Some(F32));
        assert_eq!(common(&[(I64, Dimensioned), (F64, RankZero)]), Some(F64));
        assert_eq!(common(&[(F64, Dimensioned), (C128, Number)]), Some(C128));
        assert_eq!(common(&[(F16, Dimensioned), (C128, Number)]), None, "there is no complex32");
    }
}
