// Values arrive in the table in the order of their sorted positions. `arrivals.rs` explains lines, lanes and terms.
#include "axes.cuh"
#include "bisect.cuh"
#include "threads.cuh"

struct Add {
    template <class T> static T of(T a, T b) { return T(a + b); }
};

struct Multiply {
    template <class T> static T of(T a, T b) {
        // Narrow integers would be multiplied as `int`, which must not overflow.
        if constexpr (is_integer<T>) {
            return T(u64(a) * u64(b));
        } else {
            return a * b;
        }
    }
};

struct Max {
    static Bool of(Bool a, Bool b) { return {a.get() || b.get()}; }
    template <class T> static T of(T a, T b) { return b > a || b != b ? b : a; }
};

struct Min {
    static Bool of(Bool a, Bool b) { return {a.get() && b.get()}; }
    template <class T> static T of(T a, T b) { return b < a || b != b ? b : a; }
};

// A thread's share: one step along a lane, which is a place in its sorted line, or a stretch of places.
struct Visit {
    i64 step, lane;
    // Offsets: of the lane's line among the sorted, and of the lane in the values and in the table.
    i64 line, values, table;
};

template <int ROOM> struct Visits {
    i64 count;
    Axes<5, ROOM> axes;

    Visit operator[](i64 index) const {
        Array<i64, 5> found = axes.offsets(index);
        return {found[0], found[1], found[2], found[3], found[4]};
    }
};

template <class Value, int ROOM> struct Terms {
    const i64 *positions;
    const u32 *numbers;
    i64 count;
    const Value *values;
    Axes<1, ROOM> axes;

    i64 position(Visit visit, i64 place) const { return positions[visit.line + place]; }

    Value value(Visit visit, i64 place) const {
        return values[visit.values + axes.offsets(numbers[visit.line + place])[0]];
    }

    // Where the run of equal positions that begins at `place` ends. Most are short, so the search gallops.
    i64 end_of_run(Visit visit, i64 place) const {
        i64 own = position(visit, place), reach = 1;
        while (place + reach < count && position(visit, place + reach) == own) reach *= 2;
        i64 known = place + reach / 2 + 1;
        i64 sought = min(place + reach, count) - known;
        return known + count_leading(sought, [&](i64 at) { return position(visit, known + at) == own; });
    }

    template <class Combine, class T> T fold(T total, Visit visit, i64 begin, i64 end) const {
        for (i64 place = begin; place < end; place++) total = Combine::of(total, convert<T>(value(visit, place)));
        return total;
    }
};

// What each stretch of `length` places comes to, if all of it goes to one position. Absent if `totals` is null.
template <class T> struct Stretches {
    T *totals;
    i64 length, lanes;

    T &total(Visit visit, i64 stretch) const { return totals[stretch * lanes + visit.lane]; }
};

template <class T> bool is_finite(T value) {
    if constexpr (is_float<T> || is_complex<T>) {
        return value - value == T{};
    } else {
        return true;
    }
}

// The last of a run stays.
template <class T, int ROOM, int TERM_ROOM>
__global__ void replace(T *table, i64 stride, Visits<ROOM> visits, Terms<T, TERM_ROOM> terms) {
    for (i64 index : each_thread(visits.count)) {
        Visit visit = visits[index];
        i64 place = visit.step, position = terms.position(visit, place);
        if (place + 1 < terms.count && terms.position(visit, place + 1) == position) continue;
        table[visit.table + position * stride] = terms.value(visit, place);
    }
}

template <class Combine, class T, class Value, int ROOM, int TERM_ROOM>
__global__ void fold_stretches(Stretches<T> stretches, Visits<ROOM> visits, Terms<Value, TERM_ROOM> terms) {
    for (i64 index : each_thread(visits.count)) {
        Visit visit = visits[index];
        i64 begin = visit.step * stretches.length, end = begin + stretches.length;
        if (terms.position(visit, begin) != terms.position(visit, end - 1)) continue;
        T first = convert<T>(terms.value(visit, begin));
        stretches.total(visit, visit.step) = terms.template fold<Combine>(first, visit, begin + 1, end);
    }
}

// The thread at the head of a run takes all of it.
template <class Combine, class T, class Value, int ROOM, int TERM_ROOM>
__global__ void fold_runs(T *table, i64 stride, Stretches<T> stretches, Visits<ROOM> visits,
                          Terms<Value, TERM_ROOM> terms) {
    for (i64 index : each_thread(visits.count)) {
        Visit visit = visits[index];
        i64 place = visit.step, position = terms.position(visit, place);
        if (place > 0 && terms.position(visit, place - 1) == position) continue;
        i64 end = terms.end_of_run(visit, place);
        T *element = table + (visit.table + position * stride);
        T total = *element;
        if (stretches.totals && end - place >= stretches.length) {
            i64 first = (place + stretches.length - 1) / stretches.length, last = end / stretches.length;
            for (i64 stretch = first; stretch < last; stretch++) {
                // A stretch may overflow by itself where the whole does not. Then its terms are taken one by one.
                T part = stretches.total(visit, stretch);
                if (!is_finite(part)) continue;
                total = terms.template fold<Combine>(total, visit, place, stretch * stretches.length);
                total = Combine::of(total, part);
                place = (stretch + 1) * stretches.length;
            }
        }
        *element = terms.template fold<Combine>(total, visit, place, end);
    }
}
