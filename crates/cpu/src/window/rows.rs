//! Moving the short rows that windows are made of.

use crate::matmul::Number;

/// Fills `to` with every `stride`th element of `from`. Most rows are too short to repay a call to `memcpy`.
#[inline(always)]
pub(crate) fn take_every<T: Copy>(stride: usize, from: &[T], to: &mut [T]) {
    #[inline(always)]
    fn in_pieces<T: Copy, const STRIDE: usize, const PIECE: usize>(from: &[T], to: &mut [T]) {
        let (last, mut start) = (to.len() - PIECE, 0);
        loop {
            let from = &from[start * STRIDE..][..(PIECE - 1) * STRIDE + 1];
            let piece: [T; PIECE] = std::array::from_fn(|index| from[index * STRIDE]);
            to[start..][..PIECE].copy_from_slice(&piece);
            if start == last {
                break;
            }
            start = last.min(start + PIECE);
        }
    }
    match (stride, to.len()) {
        (1, 8..) => in_pieces::<T, 1, 8>(from, to),
        (1, 4..) => in_pieces::<T, 1, 4>(from, to),
        (2, 8..) => in_pieces::<T, 2, 8>(from, to),
        _ => to.iter_mut().enumerate().for_each(|(index, element)| *element = from[index * stride]),
    }
}

/// Adds `from` to every `stride`th element of `to`.
#[inline(always)]
pub(crate) fn add_every<T: Number>(stride: usize, from: &[T], to: &mut [T]) {
    if stride > 1 {
        return from.iter().enumerate().for_each(|(index, &term)| to[index * stride] = to[index * stride].plus(term));
    }
    let ((pieces, rest), (sums, last_sums)) = (from.as_chunks::<4>(), to[..from.len()].as_chunks_mut::<4>());
    for (sums, terms) in sums.iter_mut().zip(pieces) {
        *sums = std::array::from_fn(|lane| sums[lane].plus(terms[lane]));
    }
    last_sums.iter_mut().zip(rest).for_each(|(sum, &term)| *sum = sum.plus(term));
}
