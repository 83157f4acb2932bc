// Attention by its definition, for finite operands whose scores or sums overflow in tiles.
// What says that it is for a warp must be called by all of one. Little is inlined, which would take seconds to compile.
#pragma once
#include "scores.cuh"
#include "rescaled.cuh"

// For a warp.
template <class Test> bool holds_for_all(i64 count, Test test) {
    bool holds = true;
#pragma unroll 1
    for (i64 index : within_warp(count)) holds &= test(index);
    return __all_sync(WHOLE_WARP, holds);
}

// For a warp.
template <class T> __noinline__ bool are_finite(Matrix<T> matrix, Span rows, i64 width) {
    for (i64 row = rows.first; row < rows.end; row++) {
        if (!holds_for_all(width, [&](i64 column) { return bool(isfinite(matrix(row, column))); })) return false;
    }
    return true;
}

// For a warp.
template <class Term> Rescaled sum_of(i64 count, Term term) {
    Rescaled sum{};
#pragma unroll 1
    for (i64 index : within_warp(count)) sum = sum + term(index);
    return warp_sum(sum);
}

// For a warp: writes to `result` the sum of `count` rows of `width`, each times its weight.
template <class T, class Weight, class Element>
void add_up_rows(T *result, i64 width, i64 count, Weight weight, Element element) {
    int lane = threadIdx.x % WARP;
    for (i64 column = lane; column - lane < width; column += WARP) {
        Rescaled sum{};
        for (i64 first = 0; first < count; first += WARP) {
            Rescaled own = first + lane < count ? weight(first + lane) : Rescaled{};
#pragma unroll 1
            for (int other = 0; other < WARP && first + other < count; other++) {
                Rescaled factor = from_lane(own, other);
                if (column < width) sum = sum + factor * Rescaled(element(first + other, column));
            }
        }
        if (column < width) result[column] = T(f64(sum));
    }
}

template <class T> __noinline__ Rescaled dot(Matrix<T> a, i64 row_of_a, Matrix<T> b, i64 row_of_b, i64 width) {
    Rescaled sum{};
#pragma unroll 1
    for (i64 k = 0; k < width; k++) sum = sum + Rescaled(a(row_of_a, k)) * Rescaled(b(row_of_b, k));
    return sum;
}

// A query's largest score, and the sum of its exponentials. That is zero if it sees no key.
struct Spread {
    Rescaled top, total;
};

template <class T> struct Query {
    Sizes sizes;
    Head<T> head;
    i64 index;

    Query(const Scores<T> &scores, i64 head, i64 index) : sizes(scores), head(scores.of(head)), index(index) {}

    // What the mask adds to a score.
    __noinline__ T offset(i64 key) const { return head.score(0, index, key); }

    // For a warp.
    bool is_blind() const {
        return holds_for_all(sizes.keys, [&](i64 key) { return offset(key) == -infinity<T>(); });
    }

    // For a warp: whether it and its mask are numbers.
    bool has_numbers() const {
        return are_finite(head.queries, {index, index + 1}, sizes.depth) &&
               holds_for_all(sizes.keys, [&](i64 key) { return offset(key) < infinity<T>(); });
    }

    // For a warp. No wider range would mend a key or a value that is not finite.
    bool meets_numbers() const {
        Span all{0, sizes.keys};
        return are_finite(head.keys, all, sizes.depth) && are_finite(head.values, all, sizes.value_depth);
    }

    // For a warp.
    Spread spread() const {
        auto larger = [](Rescaled a, Rescaled b) { return (b - a).fraction > 0 ? b : a; };
        Rescaled top(-infinity<f64>());
#pragma unroll 1
        for (i64 key : within_warp(sizes.keys)) top = larger(top, score(key));
        top = warp_fold(top, larger);
        return {top, sum_of(sizes.keys, [&](i64 key) { return probability(key, {top, Rescaled(1.0)}); })};
    }

    __noinline__ Rescaled probability(i64 key, const Spread &spread) const {
        if (!isfinite(offset(key))) return {};
        return Rescaled(exp(f64(score(key) - spread.top))) / spread.total;
    }

private:
    __noinline__ Rescaled score(i64 key) const {
        Rescaled product = dot(head.queries, index, head.keys, key, sizes.depth);
        return product * Rescaled(head.scale) + Rescaled(offset(key));
    }
};
