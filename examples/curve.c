// Fits a cubic to sin(x) by gradient descent.

#include "check.h"

int main(void) {
    tn_tensor x, y, exponents, powers, coefficients;
    check(tn_scope_begin());
    check(tn_linspace_ssl(TN_REAL(-1.5), TN_REAL(1.5), 200, &x));
    check(tn_sin_t(x, &y));
    check(tn_unsqueeze_tl(x, 1, &x));
    check(tn_arange_s(TN_INT(4), &exponents));
    check(tn_pow_tt(x, exponents, &powers));
    check(tn_zeros_l(TN_INTS(4), &coefficients));
    check(tn_tensor_set_requires_grad(coefficients, true));

    for (int step = 0; step <= 1000; step++) {
        bool was_recording;
        tn_tensor loss, slope;
        check(tn_scope_begin());
        check(tn_matmul_tt(powers, coefficients, &loss));
        check(tn_mse_loss_tt(loss, y, &loss));
        check(tn_grad(&loss, NULL, 1, &coefficients, 1, 0, &slope));
        check(tn_set_grad_enabled(false, &was_recording));
        check(tn_sub__tts(coefficients, slope, TN_REAL(0.2)));
        check(tn_set_grad_enabled(was_recording, &was_recording));
        if (step % 200 == 0) printf("step %4d  loss %.6f\n", step, number(loss));
        check(tn_scope_end());
    }

    float c[4];
    check(tn_tensor_copy_to(coefficients, c, sizeof c));
    printf("sin(x) is about %.3f %+.3f x %+.3f x^2 %+.3f x^3\n", c[0], c[1], c[2], c[3]);
    check(tn_scope_end());
}
