//! Moving the short rows that windows are made of.

use crate::matmul::Number;

/// Fills `to` with every `stride`th element of `from`. Most rows are too short to repay a call to `memcpy`.
#[inline(always)]
pub(crate) fn take_every<T: Copy>(stride: usize, from: &[T], to: &mut [T]) {
    #[inline(always)]
    fn in_pieces<T: Copy, const STRIDE: usize, const PIECE: usize>(from: &[T], to: &mut [T]) {
        let last = to.len() - PIECE;
        let mut start = 0;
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
        (1, 16..) => in_pieces::<T, 1, 16>(from, to),
        (1, 8..) => in_pieces::<T, 1, 8>(from, to),
        (1, 4..) => in_pieces::<T, 1, 4>(from, to),
        (2, 16..) => in_pieces::<T, 2, 16>(from, to),
        (2, 8..) => in_pieces::<T, 2, 8>(from, to),
        (2, 4..) => in_pieces::<T, 2, 4>(from, to),
        _ => to.iter_mut().enumerate().for_each(|(index, element)| *element = from[index * stride]),
    }
}

/// Adds `from` to every `stride`th element of `to`.
#[inline(always)]
pub(crate) fn add_every<T: Number>(stride: usize, from: &[T], to: &mut [T]) {
    #[inline(always)]
    fn in_pieces<T: Number, const STRIDE: usize, const SPAN: usize>(from: &[T], to: &mut [T]) -> usize {
        let mut done = 0;
        for (sums, terms) in to.as_chunks_mut::<SPAN>().0.iter_mut().zip(from.as_chunks::<4>().0) {
            let term = |lane: usize| if lane.is_multiple_of(STRIDE) { terms[lane / STRIDE] } else { T::default() };
            (*sums, done) = (std::array::from_fn(|lane| sums[lane].plus(term(lane))), done + 4);
        }
        done
    }
    let done = match stride {
        1 => in_pieces::<T, 1, 4>(from, to),
        2 => in_pieces::<T, 2, 8>(from, to),
        _ => 0,
    };
    (done..from.len()).for_each(|index| to[index * stride] = to[index * stride].plus(from[index]));
}
