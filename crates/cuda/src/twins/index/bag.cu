#include "axes.cuh"
#include "bisect.cuh"
#include "threads.cuh"

// A sum is carried in its own type for this many rows, and beyond that in f64, as on the CPU.
constexpr i64 STRETCH = 64;

struct Bags {
    const i64 *indices, *offsets;
    i64 index_count, count;
    i64 has_padding, padding;

    bool is_padding(i64 index) const { return has_padding && index == padding; }
    i64 end(i64 bag) const { return bag + 1 < count ? offsets[bag + 1] : index_count; }
};

// Checks the offsets and the indices, and finds each index's bag.
__global__ void survey(i64 *owners, Bags bags, i64 offset_count, i64 rows, u32 *flag) {
    for (i64 at : each_thread(offset_count)) {
        i64 offset = bags.offsets[at];
        bool is_in_order = at == 0 ? offset == 0 : offset >= bags.offsets[at - 1];
        if (!is_in_order || offset > bags.index_count) raise(flag);
    }
    for (i64 position : each_thread(bags.index_count)) {
        i64 begun = count_leading(bags.count, [&](i64 bag) { return bags.offsets[bag] <= position; });
        owners[position] = max(begun - 1, 0ll);
        i64 index = bags.indices[position];
        if (bags.count > 0 && !bags.is_padding(index) && (index < 0 || index >= rows)) raise(flag);
    }
}

// Here and below a thread takes one column of one bag. A table of no width is given one column, for the sizes.
template <class T>
__global__ void add_rows(T *pooled, i64 *sizes, const T *table, const T *weights, Bags bags, i64 width, Divisor columns,
                         i64 averages) {
    for (i64 at : each_thread(bags.count * columns.value)) {
        i64 bag = at, size = 0;
        i64 column = columns.peel(bag);
        f64 total = 0;
        for (i64 first = bags.offsets[bag], end = bags.end(bag); first < end; first += STRETCH) {
            T sum = 0;
            for (i64 position = first; position < min(end, first + STRETCH); position++) {
                i64 index = bags.indices[position];
                if (bags.is_padding(index)) continue;
                if (width > 0) sum += table[index * width + column] * (weights ? weights[position] : T(1));
                size++;
            }
            total += sum;
        }
        if (width > 0) pooled[at] = T(averages && size > 1 ? total / f64(size) : total);
        if (column == 0) sizes[bag] = size;
    }
}

template <class T>
__global__ void take_largest(T *pooled, i64 *sizes, i64 *sources, const T *table, Bags bags, i64 width,
                             Divisor columns) {
    for (i64 at : each_thread(bags.count * columns.value)) {
        i64 bag = at, size = 0, source = 0;
        i64 column = columns.peel(bag);
        T largest = 0;
        for (i64 position = bags.offsets[bag], end = bags.end(bag); position < end; position++) {
            i64 index = bags.indices[position];
            if (bags.is_padding(index)) continue;
            T element = width > 0 ? table[index * width + column] : T(0);
            if (size == 0 || element > largest) {
                largest = element;
                source = index;
            }
            size++;
        }
        if (width > 0) {
            pooled[at] = largest;
            sources[at] = source;
        }
        if (column == 0) sizes[bag] = size;
    }
}
