//! What a trace says of a tensor.

use std::fmt;

use tenon_core::Result;

use crate::{Tensor, context, host, ops};

/// How many elements are looked at together, which bounds the memory that a summary takes.
const PART: i64 = 1 << 16;

pub(super) struct Summary {
    pub shape: String,
    pub bytes: usize,
    values: Option<Values>,
}

/// Of the finite elements, by Welford's method, and counts of the others. A complex number counts as its magnitude.
#[derive(Default)]
struct Values {
    finite: u64,
    mean: f64,
    squared_deviations: f64,
    lowest: f64,
    highest: f64,
    nans: u64,
    infinities: u64,
}

impl Values {
    fn add_all(&mut self, tensor: &Tensor) -> Result<()> {
        if tensor.numel() > PART {
            let (longest, _) = (0..).zip(tensor.sizes()).max_by_key(|pair| pair.1).expect("it has elements");
            return tensor.chunk_with(2, longest)?.iter().try_for_each(|half| self.add_all(half));
        }
        let real = if tensor.dtype().is_complex() { &ops::abs(tensor)? } else { tensor };
        real.to_vec::<f64>()?.into_iter().for_each(|value| self.add(value));
        Ok(())
    }

    fn add(&mut self, value: f64) {
        if !value.is_finite() {
            *(if value.is_nan() { &mut self.nans } else { &mut self.infinities }) += 1;
            return;
        }
        if self.finite == 0 {
            (self.lowest, self.highest) = (value, value);
        }
        self.finite += 1;
        let change = value - self.mean;
        self.mean += change / self.finite as f64;
        self.squared_deviations += change * (value - self.mean);
        (self.lowest, self.highest) = (self.lowest.min(value), self.highest.max(value));
    }
}

impl Summary {
    pub fn of(tensor: &Tensor, with_values: bool) -> Summary {
        let mut values = Values::default();
        let has_values = with_values && context::no_grad(|| values.add_all(tensor)).is_ok();
        Summary { shape: format!("{tensor:?}"), bytes: host::byte_count(tensor), values: has_values.then_some(values) }
    }

    /// What is not finite in the tensor, if anything.
    pub fn fault(&self) -> Option<String> {
        let Values { nans, infinities, .. } =
            self.values.as_ref().filter(|values| values.nans + values.infinities > 0)?;
        Some(format!("{nans} NaN and {infinities} infinite in {}", self.shape))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |value: f64| match value.abs() {
            0.0 | 1e-3..1e5 => format!("{value:.4}"),
            _ => format!("{value:.3e}"),
        };
        f.write_str(&self.shape)?;
        if let Some(Values { finite, mean, squared_deviations, lowest, highest, nans, infinities }) = self.values {
            if finite > 0 {
                let [mean, std, lowest, highest] =
                    [mean, (squared_deviations / finite as f64).sqrt(), lowest, highest].map(brief);
                write!(f, " mean={mean} std={std} range=[{lowest}, {highest}]")?;
            }
            write!(f, " nan={nans}")?;
            if infinities > 0 {
                write!(f, " inf={infinities}")?;
            }
        }
        write!(f, " {} B", self.bytes)
    }
}
