import torch

from ..notes import differs, given, samples

differs(
    r"fft_rfftfreq\.default",
    "a negative length is refused, where PyTorch's division happens to let -1 through",
    checks=["value"],
    when=lambda n, *_: n < 0,
)


def signal(*sizes, dtype=torch.float64):
    return torch.randn(sizes, dtype=dtype, generator=torch.Generator().manual_seed(sum(sizes)))


@samples(r"fft_r?fftfreq\.default")
def _(operator):
    for n in (-1, 0, 1, 2, 5, 8):
        yield given(n)
        yield given(n, 0.3)
        yield given(n, 0.3, options=torch.float64)


@samples(r"_fft_c2c\.default")
def _(operator):
    for dim, scaling in ([0], 0), ([1], 1), ([2, 0], 2), ([], 0):
        yield given(signal(3, 4, 5, dtype=torch.complex128), dim, scaling, scaling == 1)


@samples(r"_fft_r2c\.default")
def _(operator):
    for dim, scaling in ([0], 0), ([1], 1), ([0, 2], 2), ([0, 1], 2):
        yield given(signal(3, 4, 5), dim, scaling, True)
        yield given(signal(3, 4, 5), dim, scaling, False)


@samples(r"stft\.center")
def _(operator):
    for batch in (), (2,):
        x, window = signal(*batch, 30), torch.hann_window(5, dtype=torch.float64)
        for mode in "constant", "reflect", "replicate", "circular":
            yield given(x, 8, 3, 5, window, pad_mode=mode, normalized=True, return_complex=True)
        yield given(x, 7, 2, 5, center=False, onesided=False, return_complex=False)
        yield given(x, 8, 2, 5, window * 1j, center=False)
        yield given(x, 10, 3, 5, window, center=False, return_complex=True, align_to_window=True)
        yield given(x.cdouble(), 8)
        yield given(x, 8)
        yield given(x, 32, center=False, return_complex=True)


@samples(r"istft\.default")
def _(operator):
    spectra, window = signal(2, 5, 6, dtype=torch.complex128), torch.hann_window(8, dtype=torch.float64)
    for length in None, 7, 30:
        yield given(spectra, 8, 2, 8, window + 0.1, length=length)
        yield given(spectra, 5, 2, 4, length=length, return_complex=True)
    yield given(spectra, 8, 8, 8, window)
    yield given(spectra, 8, 2, 8, window, center=False)
    yield given(spectra, 12)
