// Tenon for C++17. `docs/cpp.md` is the quick start.
//
// Every operator is a function under PyTorch's name, and a method if its first argument is a tensor. `add_` works in
// place and `add_out` writes to its first argument. A failure is a `tenon::Error`.

#ifndef TENON_HPP
#define TENON_HPP

#include "tenon/cpp/arithmetic.hpp"
#include "tenon/cpp/autograd.hpp"
#include "tenon/cpp/data.hpp"
#include "tenon/cpp/guards.hpp"
#include "tenon/cpp/indexing.hpp"
#include "tenon/cpp/plans.hpp"
#include "tenon/cpp/printing.hpp"

#endif  // TENON_HPP
