#include <tenon.h>

int main(void) {
    tn_tensor x;
    return tn_ones_l(TN_INTS(4, 4), &x) || tn_add_tt(x, x, &x);
}
