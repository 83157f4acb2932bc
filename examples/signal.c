// Takes a noisy signal apart: a polynomial drift by least squares, and then its tones by a Fourier transform.

#include "check.h"

enum { RATE = 1000, SAMPLES = 2000, DEGREE = 2, TONES = 3 };

// Two seconds of a drift, three tones, and noise that is stronger than the faintest of them.
static tn_tensor record(tn_tensor time) {
    static const struct {
        double hertz, amplitude;
    } tones[TONES] = {{50, 1.0}, {120.5, 0.6}, {333, 0.25}};
    const double turn = 6.283185307179586;
    tn_tensor signal, term;
    check(tn_manual_seed(7));
    check(tn_randn_like_t(time, &signal));
    check(tn_mul__ts(signal, TN_REAL(0.3)));
    check(tn_add__ts(signal, TN_REAL(4)));
    check(tn_add__tts(signal, time, TN_REAL(-3)));
    check(tn_addcmul__ttts(signal, time, time, TN_REAL(1.5)));
    for (int i = 0; i < TONES; i++) {
        check(tn_mul_ts(time, TN_REAL(turn * tones[i].hertz), &term));
        check(tn_sin__t(term));
        check(tn_add__tts(signal, term, TN_REAL(tones[i].amplitude)));
    }
    return signal;
}

// Prints the polynomial that fits the signal best, and subtracts it.
static void remove_drift(tn_tensor signal, tn_tensor time) {
    tn_tensor exponents, powers, coefficients, residuals, rank, singular_values, drift;
    check(tn_arange_s(TN_INT(DEGREE + 1), &exponents));
    check(tn_unsqueeze_tl(time, 1, &powers));
    check(tn_pow_tt(powers, exponents, &powers));
    check(tn_linalg_lstsq_tt(powers, signal, &coefficients, &residuals, &rank, &singular_values));
    check(tn_matmul_tt(powers, coefficients, &drift));
    check(tn_sub__tt(signal, drift));

    double c[DEGREE + 1];
    check(tn_tensor_copy_to(coefficients, c, sizeof c));
    printf("drift  %.2f %+.2f t %+.2f t^2\n", c[0], c[1], c[2]);
}

static void print_tones(tn_tensor signal) {
    tn_tensor spectrum, peaks, bins;
    check(tn_fft_rfft_t(signal, &spectrum));
    check(tn_abs_t(spectrum, &spectrum));
    check(tn_topk_tl(spectrum, TONES, &peaks, &bins));

    double peak[TONES];
    int64_t bin[TONES];
    check(tn_tensor_copy_to(peaks, peak, sizeof peak));
    check(tn_tensor_copy_to(bins, bin, sizeof bin));
    for (int i = 0; i < TONES; i++)
        printf("tone   %5.1f Hz, amplitude %.2f\n", (double)bin[i] * RATE / SAMPLES, 2 * peak[i] / SAMPLES);
}

int main(void) {
    tn_tensor time;
    check(tn_scope_begin());
    check(tn_arange_so(TN_INT(SAMPLES), TN_DTYPE(TN_F64), &time));
    check(tn_div__ts(time, TN_INT(RATE)));
    tn_tensor signal = record(time);
    remove_drift(signal, time);
    print_tones(signal);
    check(tn_scope_end());
}
