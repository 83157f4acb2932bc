// An average of squares that does not fit its dtype is stored as minus its square root.
#include "optimizer_rules.cuh"
#include "threads.cuh"
#include "rescaled.cuh"

// Whether a new average of squares has overflowed, or has underflowed where `eps` is too small to hide that.
template <class T> bool is_lost(Setting setting, T grad, T before, T after) {
    constexpr T SMALLEST = is_same<T, f32> ? 0x1p-126 : 0x1p-1022;
    constexpr T EPSILON = is_same<T, f32> ? 0x1p-23 : 0x1p-52;
    bool shows_underflow = setting.eps < sqrt(f64(SMALLEST / EPSILON));
    bool is_idle = before == 0 && grad == 0 && setting.decay == 0;
    return isinf(after) || (shows_underflow && after < SMALLEST && !is_idle);
}

template <class T, class Rule> __noinline__ State<T> step_unbounded(Rule rule, Setting setting, T grad, State<T> old) {
    using N = Rescaled;
    // An infinite parameter is a mask. It does not decay, and no finite step moves it.
    T mask = isinf(old.parameter) ? old.parameter : 0;
    T start = isinf(old.parameter) ? 0 : old.parameter;
    State<N> state{N(start), {N(old.moments[0]), N(old.moments[1])}};
    N &squares = state.moments[0];
    if (Rule::HAS_SQUARES && old.moments[0] < 0) squares = squares * squares;
    rule.step(setting, N(grad) + state.parameter * N(setting.decay), state);

    auto narrow = [](N value) { return T(f64(value)); };
    State<T> stepped{narrow(state.parameter + N(mask)), {narrow(state.moments[0]), narrow(state.moments[1])}};
    if (Rule::HAS_SQUARES && is_lost(setting, grad, old.moments[0], stepped.moments[0]) && squares.fraction != 0) {
        stepped.moments[0] = -narrow(sqrt(squares));
    }
    return stepped;
}

template <class T, class Rule>
__global__ void descend(Rule rule, Setting setting, const T *grads, T *parameters, Array<T *, 2> moments, i64 len) {
    for (i64 index : each_thread(len)) {
        T grad = grads[index];
        State<T> old{parameters[index], {}};
        if constexpr (Rule::MOMENTS > 0) old.moments[0] = moments[0][index];
        if constexpr (Rule::MOMENTS > 1) old.moments[1] = moments[1][index];

        State<T> state = old;
        rule.step(setting, grad + T(setting.decay) * old.parameter, state);
        T before = old.moments[0];
        bool needs_root = Rule::HAS_SQUARES && (before < 0 || is_lost(setting, grad, before, state.moments[0]));
        if (needs_root || !isfinite(state.parameter)) state = step_unbounded(rule, setting, grad, old);

        parameters[index] = state.parameter;
        if constexpr (Rule::MOMENTS > 0) moments[0][index] = state.moments[0];
        if constexpr (Rule::MOMENTS > 1) moments[1][index] = state.moments[1];
    }
}
