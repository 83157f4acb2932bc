#include <ATen/ops/add.h>
#include <ATen/ops/ones.h>

int main() {
    const at::Tensor x = at::ones({4, 4});
    return at::add(x, x).numel() != 16;
}
