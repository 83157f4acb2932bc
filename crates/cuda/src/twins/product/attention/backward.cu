// The backward pass. The queries and the keys each have a kernel, which remakes the tiles of scores that it needs, so
// that no two blocks add to one gradient. A score is summed in the forward pass's order, and so has the same bits.
#include "overflow.cuh"
#include "scores.cuh"

// What is known of each query.
template <class T> struct Known {
    Matrices<T> grad;
    const T *statistics, *alignments;
};

template <class T> struct Gradients {
    T *of_queries, *of_keys, *of_values;
};

// The probabilities of a tile, and the gradients of its dot products. Its rows are the queries, or else the keys.
template <class T, int SIDE, bool BY_QUERY> struct Pull {
    using Square = Tile<T, SIDE>;

    Square weights, slopes;

    // All of the block must call it.
    Pull(typename Square::Stage &stage, const Scores<T> &scores, const Known<T> &known, i64 index, Span queries,
         Span keys) {
        Head<T> head = scores.of(index);
        Matrix<T> grad = known.grad.of(index);
        if constexpr (BY_QUERY) {
            weights.add_product(stage, head.queries, queries, head.keys, keys, {0, scores.depth});
            slopes.add_product(stage, grad, queries, head.values, keys, {0, scores.value_depth});
        } else {
            weights.add_product(stage, head.keys, keys, head.queries, queries, {0, scores.depth});
            slopes.add_product(stage, head.values, keys, grad, queries, {0, scores.value_depth});
        }
#pragma unroll
        for (int i = 0; i < Square::EACH; i++) {
#pragma unroll
            for (int j = 0; j < Square::EACH; j++) {
                i64 query = queries.first + (BY_QUERY ? Square::row(i) : Square::column(j));
                i64 key = keys.first + (BY_QUERY ? Square::column(j) : Square::row(i));
                T &weight = weights.sums[i][j], &slope = slopes.sums[i][j];
                if (query < queries.end && key < keys.end) {
                    i64 row = index * scores.queries + query;
                    T top = known.statistics[2 * row], share = known.statistics[2 * row + 1];
                    weight = exp_share(head.score(weight, query, key) - top) * share;
                    slope = weight * (slope - known.alignments[row]) * T(head.scale);
                } else {
                    weight = slope = 0;
                }
            }
        }
    }
};

template <class T, int SIDE>
__global__ void __launch_bounds__(BLOCK, RESIDENT<T>)
    of_queries(Scores<T> scores, Known<T> known, Gradients<T> gradients, i64 tasks) {
    __shared__ typename Tile<T, SIDE>::Stage stage;
    __shared__ typename Tile<T, SIDE>::Step factors[SIDE];
    i64 tiles = pieces_of(scores.queries, SIDE);
    for (i64 task : each_block(tasks)) {
        i64 band = peel(task, pieces_of(scores.depth, BAND));
        Span queries = Span::piece(tiles - 1 - peel(task, tiles), SIDE, scores.queries);
        Band<T, SIDE> sums{queries, band, scores.depth};
        for (i64 first = 0, end = scores.keys_seen_by(queries.end); first < end; first += SIDE) {
            Span keys{first, min(first + SIDE, end)};
            Pull<T, SIDE, true> pull(stage, scores, known, task, queries, keys);
            pull.slopes.write_as_left(factors);
            sums.add(stage, factors, scores.of(task).keys, keys);
        }
        sums.write(gradients.of_queries + task * scores.queries * scores.depth);
    }
}

template <class T, int SIDE>
__global__ void __launch_bounds__(BLOCK) of_keys(Scores<T> scores, Known<T> known, Gradients<T> gradients, i64 tasks) {
    __shared__ typename Tile<T, SIDE>::Stage stage;
    __shared__ typename Tile<T, SIDE>::Step factors[SIDE];
    for (i64 task : each_block(tasks)) {
        i64 band = peel(task, pieces_of(max(scores.depth, scores.value_depth), BAND));
        i64 tile = peel(task, pieces_of(scores.keys, SIDE));
        Span keys = Span::piece(tile, SIDE, scores.keys);
        // A key that no query sees has no gradient, whatever it holds.
        Span seen = Span::piece(tile, SIDE, scores.keys_seen_by(scores.queries));
        Band<T, SIDE> key_sums{keys, band, scores.depth}, value_sums{keys, band, scores.value_depth};
        for (i64 head = task * scores.group; head < (task + 1) * scores.group; head++) {
            for (i64 first = scores.is_causal ? keys.first : 0; first < scores.queries; first += SIDE) {
                Span queries{first, min(first + SIDE, scores.queries)};
                Pull<T, SIDE, false> pull(stage, scores, known, head, queries, seen);
                pull.slopes.write_as_left(factors);
                key_sums.add(stage, factors, scores.of(head).queries, queries);
                __syncthreads();
                pull.weights.write_as_left(factors);
                value_sums.add(stage, factors, known.grad.of(head), queries);
            }
        }
        key_sums.write(gradients.of_keys + task * scores.keys * scores.depth);
        value_sums.write(gradients.of_values + task * scores.keys * scores.value_depth);
    }
}

// What `mend` keeps of each query.
struct Note {
    Spread spread;
    Rescaled alignment;
};

// The queries of all the heads that share a key head, as one run of rows.
template <class T> struct Group {
    Scores<T> scores;
    Matrices<T> grads;
    i64 key_head;

    __noinline__ Query<T> query(i64 row) const { return Query<T>(scores, head(row), row % scores.queries); }

    // Its first line is that of `row`.
    __noinline__ Matrix<T> grad(i64 row) const { return grads.of(head(row)).from(row % scores.queries); }

    // The gradient of a probability.
    __noinline__ Rescaled pull(i64 row, i64 key) const {
        return dot(grad(row), 0, scores.all_values.of(key_head), key, scores.value_depth);
    }

    __noinline__ Rescaled probability(i64 row, i64 key, const Note &note) const {
        return query(row).probability(key, note.spread);
    }

    // The gradient of a dot product.
    __noinline__ Rescaled slope(i64 row, i64 key, const Note &note) const {
        Rescaled excess = pull(row, key) - note.alignment;
        return probability(row, key, note) * excess * Rescaled(scores.scale);
    }

private:
    i64 head(i64 row) const { return key_head * scores.group + row / scores.queries; }
};

// For a block: overwrites a group's gradients, unless an operand is not finite.
template <class T> void differentiate(const Group<T> &group, Gradients<T> gradients, Note *notes) {
    const Sizes &sizes = group.scores;
    i64 rows = sizes.group * sizes.queries, keys = sizes.keys, depth = sizes.depth, value_depth = sizes.value_depth;
    auto among_warps = [](i64 count) { return Indices{threadIdx.x / WARP, count, BLOCK / WARP}; };
    bool has_numbers = threadIdx.x >= WARP || group.query(0).meets_numbers();
    for (i64 row : among_warps(rows)) {
        has_numbers = has_numbers && group.query(row).has_numbers() && are_finite(group.grad(row), {0, 1}, value_depth);
    }
    if (!__syncthreads_and(has_numbers)) return;

    for (i64 row : among_warps(rows)) {
        Query<T> query = group.query(row);
        Note note{query.spread()};
        auto aligned = [&](i64 key) { return query.probability(key, note.spread) * group.pull(row, key); };
        note.alignment = sum_of(keys, aligned);
        if (threadIdx.x % WARP == 0) notes[row] = note;
        auto slope = [&](i64 key) { return group.slope(row, key, note); };
        add_up_rows(gradients.of_queries + row * depth, depth, keys, slope, query.head.keys);
    }
    __syncthreads();
    auto queries = [&](i64 row, i64 column) { return group.query(row).head.queries(row % sizes.queries, column); };
    auto grads = [&](i64 row, i64 column) { return group.grad(row)(0, column); };
    for (i64 key : among_warps(keys)) {
        auto slope = [&](i64 row) { return group.slope(row, key, notes[row]); };
        auto probability = [&](i64 row) { return group.probability(row, key, notes[row]); };
        add_up_rows(gradients.of_keys + key * depth, depth, rows, slope, queries);
        add_up_rows(gradients.of_values + key * value_depth, value_depth, rows, probability, grads);
    }
}

template <class T> bool own_share_is_finite(const T *elements, i64 count) {
    bool is_finite = true;
    for (i64 index : within_block(count)) is_finite &= isfinite(elements[index]);
    return is_finite;
}

// A block takes a key head, and finds its gradients again if one is not finite.
template <class T>
__global__ void __launch_bounds__(BLOCK) mend(Scores<T> scores, Known<T> known, Gradients<T> gradients, Note *notes) {
    i64 rows = scores.group * scores.queries;
    i64 of_queries = rows * scores.depth, of_keys = scores.keys * scores.depth;
    i64 of_values = scores.keys * scores.value_depth;
    for (i64 key_head : each_block(scores.heads / scores.group)) {
        Gradients<T> own{
            gradients.of_queries + key_head * of_queries,
            gradients.of_keys + key_head * of_keys,
            gradients.of_values + key_head * of_values,
        };
        bool is_finite = own_share_is_finite(own.of_queries, of_queries) && own_share_is_finite(own.of_keys, of_keys) &&
                         own_share_is_finite(own.of_values, of_values);
        if (__syncthreads_and(is_finite)) continue;
        // A copy for each thread would make the driver set aside a large stack for every thread of the GPU.
        __shared__ Group<T> group;
        if (threadIdx.x == 0) group = {scores, known.grad, key_head};
        __syncthreads();
        differentiate(group, own, notes + key_head * rows);
    }
}
