// loop COUNT SIZE: adds a vector of SIZE to the last sum, COUNT times. Each language has this program.

#include <stdlib.h>
#include <tenon.h>

int main(int argc, char **argv) {
    tn_tensor one, sum, before;
    if (argc != 3 || tn_ones_l(TN_INTS(atol(argv[2])), &one) || tn_tensor_retain(one, &sum)) return 1;
    for (long count = atol(argv[1]); count > 0; count--) {
        before = sum;
        if (tn_add_tt(before, one, &sum) || tn_tensor_release(before)) return 1;
    }
}
