#include "affine.cuh"
#include "range.cuh"

__noinline__ f64 log_add_exp(f64 a, f64 b) {
    f64 low = a < b ? a : b;
    f64 high = a < b ? b : a;
    return low == high && isinf(low) ? low : high + log1p(exp(low - high));
}

c128 complex_exp(c128 z) {
    if (isinf(z.re) && !isfinite(z.im)) return z.re < 0 ? c128{0, 0} : c128{z.re, not_a_number<f64>()};
    f64 size = exp(z.re);
    return z.im == 0 ? c128{size, z.im} : c128{size * cos(z.im), size * sin(z.im)};
}

c128 complex_log(c128 z) { return {log(hypot(z.re, z.im)), atan2(z.im, z.re)}; }

__noinline__ c128 log_add_exp(c128 a, c128 b) {
    if (a != a || b != b) return {not_a_number<f64>(), not_a_number<f64>()};
    c128 low = a.re <= b.re ? a : b;
    c128 high = a.re <= b.re ? b : a;
    if (low.re == -infinity<f64>()) return high;
    if (low.re == infinity<f64>()) return complex_log(complex_exp(a) + complex_exp(b));
    c128 ratio = complex_exp(low - high);
    return high + complex_log({ratio.re + 1, ratio.im});
}

// Each step names the type in which a stretch of real `T`s is in range.
struct Add : Plus {
    template <class T> using Span = SumOf<T>;
};

struct Multiply : Times {
    template <class T> using Span = Either<is_float<T>, Rescaled, T>;
};

struct LogAddExp {
    template <class T> using Span = f64;

    template <class T> T operator()(T a, T b) const { return log_add_exp(a, b); }
};

template <class Step, class T, bool IS_IN_ORDER>
__global__ void running(Lines<Middle> lines, const T *input, T *output) {
    for (auto line : lines) {
        auto term = [&](i64 position) { return convert<Doubled<T>>(input[line.place(position).offset]); };
        auto store = [&](i64 position, Doubled<T> total) { output[line.place(position).offset] = convert<T>(total); };
        if constexpr (IS_IN_ORDER) {
            scan_in_order(line, term, Step{}, store);
        } else {
            scan<typename Step::template Span<T>>(line, term, Step{}, store);
        }
    }
}

// Solves `h[k] = terms[k] + links[k] * h[k + 1]` from the end of each line. The lines of `links` are one shorter.
template <class T> __global__ void recurrence(Lines<Middle> lines, const T *terms, const T *links, T *output) {
    using Step = Affine<Doubled<T>>;
    i64 last = lines.length - 1;
    Middle of_links{last, lines.shape.inner};
    for (auto line : lines) {
        i64 first_link = of_links.origin(line.index);
        auto step = [&](i64 back) {
            T link = back == 0 ? T{} : links[of_links.place(first_link, last - back).offset];
            return Step{convert<Doubled<T>>(link), convert<Doubled<T>>(terms[line.place(last - back).offset])};
        };
        auto store = [&](i64 back, Step solved) { output[line.place(last - back).offset] = convert<T>(solved.term); };
        if constexpr (is_complex<T>) {
            scan_in_order(line, step, Compose{}, store);
        } else {
            scan<Affine<Rescaled>>(line, step, Compose{}, store);
        }
    }
}
