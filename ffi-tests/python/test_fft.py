import math

import numpy as np
import pytest
import torch
from raw import TenonError, call, ops

LENGTHS = [*range(1, 70), 97, 127, 128, 210, 243, 257, 509, 1000, 1018, 1024, 2310, 4099, 10007]


def randn(*sizes, dtype=torch.float64):
    return torch.randn(sizes, dtype=dtype, generator=torch.Generator().manual_seed(sum(sizes)))


def assert_accurate(actual, expected, points):
    """The error's norm is within 2 + log2(n) roundings of the answer's."""
    assert actual.shape == expected.shape
    unit = np.abs(expected).max() or 1
    error = np.linalg.norm((actual.numpy() - expected) / unit)
    assert error <= (2 + math.log2(points)) * torch.finfo(actual.dtype).eps * np.linalg.norm(expected / unit)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_every_length_agrees_with_numpy(name, dtype):
    for index, n in enumerate(LENGTHS):
        x, norm = randn(3, n, dtype=dtype), ["backward", "ortho", "forward"][index % 3]
        x = x.real if name in ("rfft", "ihfft") or name == "fft" and index % 4 < 2 else x
        expected = getattr(np.fft, name)(x.to(torch.promote_types(x.dtype, torch.float64)).numpy(), n, -1, norm)
        assert_accurate(call(f"fft_{name}", x, n, -1, norm), expected, n)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("sizes", [(37, 50), (5, 130, 21), (2, 1, 9, 1), (1100, 3)])
def test_every_axis_agrees_with_numpy(name, sizes):
    x = randn(*sizes, dtype=torch.float64 if name == "rfftn" else torch.complex128)
    for axes in list(range(len(sizes))), list(reversed(range(len(sizes)))):
        points = [sizes[axis] for axis in axes]
        expected = getattr(np.fft, name)(x.numpy(), points, axes)
        assert_accurate(call(f"fft_{name}", x, points, axes), expected, x.numel())


@pytest.mark.parametrize(("dtype", "exponent"), [(torch.float32, 30), (torch.float64, 250)])
def test_accuracy_does_not_depend_on_scale(dtype, exponent):
    for scale in 10.0**-exponent, 10.0**exponent:
        for n in 64, 101, 354:
            x = randn(n, dtype=dtype) * scale
            assert_accurate(call("fft_rfft", x), np.fft.rfft(x.double().numpy()), n)


@pytest.mark.parametrize("n", [1 << 18, 3**4 * 5**3 * 7 * 5, 521 * 523, 4 * 100_003, 262_147])
@pytest.mark.parametrize(("name", "dtype"), [("fft", torch.complex64), ("ifft", torch.complex128)])
def test_a_long_transform(name, dtype, n):
    x = randn(2, n, dtype=dtype)
    assert_accurate(call(f"fft_{name}", x), getattr(np.fft, name)(x.cdouble().numpy()), n)


def test_irfft_ignores_the_imaginary_parts_of_the_end_bins():
    assert call("fft_irfft", torch.tensor([4 + 9j, 1 - 1j, 2 + 7j]), 4).tolist() == [2, 1, 1, 0]
    spectrum = torch.tensor([complex(3, math.nan), 0])
    assert call("fft_irfft", spectrum, 3).tolist() == [1, 1, 1]


def test_nan_stays_in_its_own_signal():
    x = randn(4, 15)
    x[1, 3] = math.nan
    assert call("fft_rfft", x).isnan().any(1).tolist() == [False, True, False, False]


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(("n_fft", "hop", "width"), [(64, 16, 64), (63, 10, 41), (16, 1, 9), (400, 160, 400)])
@pytest.mark.parametrize("normalized", [False, True])
def test_istft_undoes_stft(dtype, n_fft, hop, width, normalized):
    x, framing = randn(2, 1000, dtype=dtype), (n_fft, hop, width, torch.hann_window(width, dtype=torch.float64))
    spectra = ops.stft(x, *framing, normalized=normalized, return_complex=True)
    restored = call("istft", spectra, *framing, normalized=normalized, length=1000, return_complex=dtype.is_complex)
    torch.testing.assert_close(restored, x, rtol=0, atol=1e-12)


def test_results_do_not_depend_on_the_thread_count(threads):
    inputs, results = [randn(70, 301, dtype=torch.float32), randn(3001, 6, dtype=torch.complex64)], []
    for count in 1, 2, 5:
        threads(count)
        results.append([call("fft_fftn", x) for x in inputs])
    assert all(a.equal(b) for result in results for a, b in zip(result, results[0], strict=True))


def test_empty_and_single_points():
    assert ops.fft_rfft(torch.empty(0, 8)).shape == (0, 5)
    assert ops.fft_fft(torch.empty(0, 8), 2**40).shape == (0, 2**40)
    assert call("fft_fft", torch.empty(0), 2).tolist() == [0, 0]
    assert call("fft_fftn", torch.tensor(3.0)) == 3
    assert call("fft_fftshift", torch.tensor(3.0)) == 3


SIGNAL, SPECTRA = torch.ones(16), torch.ones(5, 3, dtype=torch.complex64)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("fft_fft", [SIGNAL, 0], "ARGUMENT: fft_fft: .*positive, not 0"),
        ("fft_fft", [SIGNAL, -1], "ARGUMENT: .*positive, not -1"),
        ("fft_fft", [SIGNAL, 2**40], "MEMORY"),
        ("fft_irfft", [SIGNAL, 2**63 - 1], "LIMIT"),
        ("fft_fft", [SIGNAL, None, 1], "INDEX"),
        ("fft_fft", [torch.tensor(1.0)], "INDEX"),
        ("fft_fft", [SIGNAL, None, 0, "unitary"], "ARGUMENT: .*unitary.*ortho"),
        ("fft_fft", [SIGNAL.half()], "DTYPE: .*f16"),
        ("fft_fft", [torch.empty(0)], "SHAPE: .*0 points"),
        ("fft_rfft", [SPECTRA], "DTYPE: .*c64"),
        ("fft_irfft", [SIGNAL[:1]], "SHAPE: .*too short"),
        ("fft_fftn", [SPECTRA, None, [0, -2]], "ARGUMENT: .*twice"),
        ("fft_fftn", [SPECTRA, [1, 2, 3]], "SHAPE: .*3 sizes"),
        ("fft_rfftn", [SIGNAL, None, []], "ARGUMENT: .*at least one"),
        ("_fft_c2c", [SPECTRA, [0], 3, True], "ARGUMENT: .*3"),
        ("_fft_c2r", [SPECTRA, [0], 0, 12], "SHAPE: .*7 bins"),
        ("fft_fftfreq", [2**63 - 1], "LIMIT"),
        ("fft_fftfreq", [4, 1.0, torch.int32], "DTYPE: .*i32"),
        ("stft.center", [SIGNAL, 8], "ARGUMENT: .*return_complex"),
        ("stft.center", [SPECTRA[0], 2], "ARGUMENT: .*hop_length"),
        ("stft.center", [SPECTRA[0], 2**63 - 1, 1, 1, None, True, "constant"], "LIMIT"),
        ("istft", [SPECTRA, 2**63 - 1], "SHAPE: .*bins"),
        ("istft", [SPECTRA, 8, 8, 8, torch.hann_window(8)], "NUMERIC: .*vanish"),
        ("istft", [SPECTRA, 8, 2, 8, None, True, False, None, 2**63 - 1], "LIMIT"),
    ],
)
def test_bad_input_is_refused(name, arguments, message):
    with pytest.raises(TenonError, match=message):
        call(name, *arguments)
