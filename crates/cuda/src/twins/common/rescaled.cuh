// A float that neither overflows nor underflows, for working out again what went out of range on its way.
#pragma once
#include "elements.cuh"

// `fraction × 2^exponent`. It rounds as a double does, and has the same zeros, infinities and NaN.
struct Rescaled {
    f64 fraction;
    i64 exponent;

    Rescaled() = default;

    explicit Rescaled(f64 value, i64 scale = 0) : fraction(value), exponent(0) {
        if (value == 0 || !isfinite(value)) return;
        int own_exponent;
        fraction = frexp(value, &own_exponent);
        exponent = scale + own_exponent;
    }

    explicit operator f64() const { return in_units_of(0); }

    friend Rescaled operator*(Rescaled a, Rescaled b) {
        return Rescaled(a.fraction * b.fraction, a.exponent + b.exponent);
    }

    friend Rescaled operator/(Rescaled a, Rescaled b) {
        return Rescaled(a.fraction / b.fraction, a.exponent - b.exponent);
    }

    friend __noinline__ Rescaled operator+(Rescaled a, Rescaled b) {
        // The exponent of a zero means nothing.
        i64 unit = a.fraction == 0 ? b.exponent : b.fraction == 0 ? a.exponent : max(a.exponent, b.exponent);
        return Rescaled(a.in_units_of(unit) + b.in_units_of(unit), unit);
    }

    friend Rescaled operator-(Rescaled a, Rescaled b) { return a + Rescaled(-b.fraction, b.exponent); }

    friend Rescaled sqrt(Rescaled square) {
        return Rescaled(sqrt(square.exponent & 1 ? 2 * square.fraction : square.fraction), square.exponent >> 1);
    }

  private:
    f64 in_units_of(i64 unit) const {
        constexpr i64 OUT_OF_RANGE = 1100;
        return ldexp(fraction, int(max(-OUT_OF_RANGE, min(exponent - unit, OUT_OF_RANGE))));
    }
};
