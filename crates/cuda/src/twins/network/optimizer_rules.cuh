// Each optimizer's formulas for one element, in any kind of number, and in the CPU's order of operations.
#pragma once
#include "elements.cuh"

struct Setting {
    f64 rate;
    // How much of the parameter is added to its gradient.
    f64 decay;
    // What is added to the root of an average of squares.
    f64 eps;
};

// A rule uses its first `MOMENTS` moments. If it `HAS_SQUARES`, the first is an average of squares.
template <class N> struct State {
    N parameter;
    N moments[2];
};

struct Plain {
    static constexpr int MOMENTS = 0;
    static constexpr bool HAS_SQUARES = false;
    // Every parameter of a kernel is made of words.
    i64 unused;

    template <class N> void step(Setting setting, N grad, State<N> &state) const {
        state.parameter = state.parameter - N(setting.rate) * grad;
    }
};

template <bool IS_NESTEROV> struct Momentum {
    static constexpr int MOMENTS = 1;
    static constexpr bool HAS_SQUARES = false;
    f64 momentum;

    template <class N> void step(Setting setting, N grad, State<N> &state) const {
        N &velocity = state.moments[0];
        velocity = N(momentum) * velocity + grad;
        N direction = IS_NESTEROV ? grad + N(momentum) * velocity : velocity;
        state.parameter = state.parameter - N(setting.rate) * direction;
    }
};

struct Adam {
    static constexpr int MOMENTS = 2;
    static constexpr bool HAS_SQUARES = true;
    f64 betas[2];
    f64 shrink, unbias;

    template <class N> void step(Setting setting, N grad, State<N> &state) const {
        N &squares = state.moments[0], &mean = state.moments[1];
        mean = N(betas[0]) * mean + N(1 - betas[0]) * grad;
        squares = N(betas[1]) * squares + N(1 - betas[1]) * grad * grad;
        N direction = mean / (sqrt(squares) * N(unbias) + N(setting.eps));
        state.parameter = N(shrink) * state.parameter - N(setting.rate) * direction;
    }
};

// It has a second moment only with a momentum.
template <int COUNT> struct RmsProp {
    static constexpr int MOMENTS = COUNT;
    static constexpr bool HAS_SQUARES = true;
    f64 alpha, momentum;

    template <class N> void step(Setting setting, N grad, State<N> &state) const {
        N &squares = state.moments[0];
        squares = N(alpha) * squares + N(1 - alpha) * grad * grad;
        N direction = grad / (sqrt(squares) + N(setting.eps));
        if constexpr (MOMENTS == 2) {
            N &velocity = state.moments[1];
            velocity = N(momentum) * velocity + direction;
            direction = velocity;
        }
        state.parameter = state.parameter - N(setting.rate) * direction;
    }
};
