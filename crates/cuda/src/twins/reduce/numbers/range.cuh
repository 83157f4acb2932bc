// Types with more range than the elements have. Doubles are enough for `f32`; `f64` needs `SplitSum` or `Rescaled`.
#pragma once
#include "rescaled.cuh"

template <class T> using Doubled = Either<is_complex<T>, c128, Either<is_float<T>, f64, T>>;

// Whether a sum of squares in `T` has neither overflowed nor lost digits to terms that underflowed.
template <class T> bool is_in_range(T squares) {
    return squares >= T(is_same<T, f32> ? 0x1p-103 : 0x1p-970) && isfinite(squares);
}

// A sum of doubles that cannot overflow: the huge terms are added up apart, in a larger unit.
struct SplitSum {
    static constexpr f64 HUGE_TERM = 0x1p900, UNIT = 0x1p128;

    f64 ordinary, huge;

    SplitSum() = default;
    SplitSum(f64 ordinary, f64 huge) : ordinary(ordinary), huge(huge) {}

    explicit SplitSum(f64 term) {
        bool is_ordinary = fabs(term) < HUGE_TERM;
        ordinary = is_ordinary ? term : 0;
        huge = is_ordinary ? 0 : term / UNIT;
    }

    friend SplitSum operator+(SplitSum a, SplitSum b) { return {a.ordinary + b.ordinary, a.huge + b.huge}; }

    friend f64 operator/(SplitSum sum, f64 divisor) {
        return sum.huge == 0 ? sum.ordinary / divisor : (sum.huge + sum.ordinary / UNIT) / divisor * UNIT;
    }

    explicit operator f64() const { return *this / 1.0; }
};

// For a sum of any number of `T`s.
template <class T>
using SumOf = Either<is_same<T, f64>, SplitSum, Either<is_same<T, c128>, Complex<SplitSum>, Doubled<T>>>;

// For a short formula in real `T`s.
template <class T> using Ample = Either<is_same<T, f64>, Rescaled, f64>;
