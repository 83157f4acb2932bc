// libtorch's spellings and defaults over Tenon: include this in place of <torch/torch.h>. `docs/migrating.md` says what it covers.
//
// A `torch::Tensor` is a `tenon::Tensor`, and is made from one without a copy, so `tenon::compile` and `tenon::Model` take both.

#ifndef TENON_TORCH_HPP
#define TENON_TORCH_HPP

// Programs count on libtorch's header for these.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "torch/arithmetic.hpp"
#include "torch/autograd.hpp"
#include "torch/containers.hpp"
#include "torch/create.hpp"
#include "torch/datasets.hpp"
#include "torch/functional.hpp"
#include "torch/indexing.hpp"
#include "torch/loader.hpp"
#include "torch/optim.hpp"
#include "torch/plain_modules.hpp"
#include "torch/sequence_modules.hpp"
#include "torch/serialize.hpp"
#include "torch/weighted_modules.hpp"

namespace at {
using namespace torch;
}

namespace c10 {
using namespace torch;
}

#endif  // TENON_TORCH_HPP
