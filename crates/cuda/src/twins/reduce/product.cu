#include "affine.cuh"
#include "range.cuh"

template <class T> __global__ void product(Lines<Middle> lines, const T *factors, T *products) {
    for (auto line : lines) {
        Rescaled whole = line.fold(Rescaled(1), [&](Place at) { return Rescaled(factors[at.offset]); }, Times{});
        if (line.is_leader()) products[line.index] = T(f64(whole));
    }
}

// A product from which any factor can be taken out again. Zeros and infinities are counted, and leave only their signs
// in the rest. NaN counts as one of each.
struct Factors {
    Rescaled rest;
    i64 zeros, infinities;

    static Factors of(f64 factor) {
        bool is_zero = !(fabs(factor) > 0);
        bool is_infinite = !isfinite(factor);
        return {Rescaled(is_zero || is_infinite ? copysign(1.0, factor) : factor), is_zero, is_infinite};
    }

    friend Factors operator*(Factors a, Factors b) {
        return {a.rest * b.rest, a.zeros + b.zeros, a.infinities + b.infinities};
    }

    f64 without(Factors own) const {
        f64 of_counted = (zeros > own.zeros ? 0.0 : 1.0) * (infinities > own.infinities ? infinity<f64>() : 1.0);
        return f64(rest / own.rest * Rescaled(of_counted));
    }
};

template <class T> __global__ void product_gradient(Lines<Middle> lines, const T *grads, const T *factors, T *output) {
    for (auto line : lines) {
        auto factor = [&](Place at) { return Factors::of(factors[at.offset]); };
        Factors whole = line.fold(Factors::of(1), factor, Times{}) * Factors::of(grads[line.index]);
        line.write(output, [&](Place at) { return T(whole.without(factor(at))); });
    }
}

// The product of the factors before each.
template <class T> __global__ void products_before(Lines<Middle> lines, const T *factors, Rescaled *before) {
    for (auto line : lines) {
        auto previous = [&](i64 position) {
            return Rescaled(position == 0 ? 1 : factors[line.origin + position - 1]);
        };
        auto store = [&](i64 position, Rescaled product) { before[line.origin + position] = product; };
        scan<Rescaled>(line, previous, Times{}, store);
    }
}

// A factor gets the product `before` it, times the gradient that is carried back through those after it.
template <class T>
__global__ void running_gradient(Lines<Middle> lines, const T *grads, const T *factors, const Rescaled *before,
                                 T *output) {
    for (auto line : lines) {
        i64 last = line.origin + line.length() - 1;
        auto step = [&](i64 back) {
            return Affine<Rescaled>{Rescaled(back == 0 ? 0 : factors[last - back + 1]),
                                     Rescaled(grads[last - back])};
        };
        auto store = [&](i64 back, Affine<Rescaled> carried) {
            output[last - back] = T(f64(before[last - back] * carried.term));
        };
        scan<Affine<Rescaled>>(line, step, Compose{}, store);
    }
}
