//! Factorizations, solvers and norms.
