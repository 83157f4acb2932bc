"""Fourier transforms."""

from functools import partial

import torch

from ..contest import Contest, case, operator


def transform(name: str, dtype: torch.dtype, *sizes: int) -> Contest:
    return operator(f"fft_{name}", torch.randn(sizes, dtype=dtype))


def spectrogram() -> Contest:
    return operator("stft.center", torch.randn(480_000), 400, 160, 400, torch.hann_window(400), return_complex=True)


TRANSFORMS: dict[str, tuple[str, torch.dtype, *tuple[int, ...]]] = {
    "one of 1024, c64": ("fft", torch.complex64, 1024),
    "long 2^20, c64": ("fft", torch.complex64, 2**20),
    "long 2^20, real f64": ("rfft", torch.float64, 2**20),
    "odd 3^4 5^3 7, c64": ("fft", torch.complex64, 3**4 * 5**3 * 7),
    "odd prime 100003, c64": ("fft", torch.complex64, 100_003),
    "odd 256 of 1001, real f32": ("rfft", torch.float32, 256, 1001),
    "batched 256 of 1024, c64": ("fft", torch.complex64, 256, 1024),
    "batched 256 of 1024, c128": ("fft", torch.complex128, 256, 1024),
    "batched 256 of 1024, real f32": ("rfft", torch.float32, 256, 1024),
    "batched 256 of 1024, real inverse f32": ("irfft", torch.complex64, 256, 513),
    "batched 8192 of 32, c64": ("fft", torch.complex64, 8192, 32),
    "2-d 512x512, c64": ("fft2", torch.complex64, 512, 512),
    "2-d 1024x1024, real f32": ("rfft2", torch.float32, 1024, 1024),
}
for label, arguments in TRANSFORMS.items():
    case("linalg and FFT", f"fft {label}", partial(transform, *arguments))

case("linalg and FFT", "stft of 30 s of speech", spectrogram)
