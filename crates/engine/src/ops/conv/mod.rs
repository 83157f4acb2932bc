//! Convolution, pooling, and other uses of a sliding window.
