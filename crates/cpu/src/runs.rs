//! Going along a row in runs of a constant length, which the compiler keeps in registers.

/// `N` elements from `start` on.
#[inline(always)]
pub(crate) fn run<const N: usize, T>(elements: &[T], start: usize) -> &[T; N] {
    elements[start..][..N].try_into().expect("it has that length")
}

/// Runs `$body` on runs of `$N` columns from `$column` on, as long as possible, that together cover `$columns`.
macro_rules! for_each_run {
    ($columns:expr, |$column:ident, $N:ident| $body:expr) => {
        for_each_run!($columns, [64 32 16 8 1], |$column, $N| $body)
    };
    ($columns:expr, [$($len:literal)+], |$column:ident, $N:ident| $body:expr) => {{
        let std::ops::Range { start: mut $column, end } = $columns;
        $(while end - $column >= $len {
            const $N: usize = $len;
            $body;
            $column += $len;
        })+
    }};
}
pub(crate) use for_each_run;
