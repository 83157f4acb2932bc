//! Normalization, attention, recurrence, resampling and losses.
