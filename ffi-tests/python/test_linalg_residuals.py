"""Each factorization multiplies back to its matrix, within LAPACK's test bound, for hard matrices at every scale."""

import itertools

import pytest
import torch
from raw import call

BOUND = 30
DTYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]
# Both sides of each change of algorithm.
SIZES = [1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 76, 130]
SCALES = {torch.float32: [1, 1e-30, 1e30, 1e-4, 1e9], torch.float64: [1, 1e-250, 1e250, 1e-4, 1e9]}


def unitary(n, dtype):
    return torch.linalg.qr(torch.randn(n, n, dtype=dtype))[0]


def with_spectrum(values, dtype):
    q = unitary(len(values), dtype)
    return (q * values) @ q.mH


def adjacency(n, dtype):
    edges = (torch.rand(n, n) < 3 / n).triu(1)
    return (edges | edges.mT).to(dtype)


def grading(n):
    return torch.logspace(0, -6, n, dtype=torch.float64)


def path(n, dtype):
    return torch.ones(n - 1, dtype=dtype).diag(1) + torch.ones(n - 1, dtype=dtype).diag(-1)


KINDS = {
    "random": lambda n, dtype: torch.randn(n, n, dtype=dtype),
    "low rank": lambda n, dtype: torch.randn(n, (n + 2) // 3, dtype=dtype) @ torch.randn((n + 2) // 3, n, dtype=dtype),
    "repeated": lambda n, dtype: with_spectrum(torch.arange(n) % 3 - 1, dtype),
    "clustered": lambda n, dtype: with_spectrum(1 + grading(n) ** 3, dtype),
    "decaying": lambda n, dtype: with_spectrum(grading(n) ** 3, dtype),
    "graded": lambda n, dtype: grading(n)[:, None] * torch.randn(n, n, dtype=dtype) * grading(n),
    "diagonal": lambda n, dtype: torch.randint(-3, 4, (n,)).to(dtype).diag(),
    "permutation": lambda n, dtype: torch.eye(n, dtype=dtype)[torch.randperm(n)],
    "cycle": lambda n, dtype: torch.eye(n, dtype=dtype).roll(1, 0),
    "adjacency": adjacency,
    "path": path,
    "wilkinson": lambda n, dtype: path(n, dtype) + (torch.arange(n) - n // 2).abs().diag(),
    "jordan": lambda n, dtype: torch.eye(n, dtype=dtype) + path(n, dtype).triu(),
    "ones": lambda n, dtype: torch.ones(n, n, dtype=dtype),
    "zeros": lambda n, dtype: torch.zeros(n, n, dtype=dtype),
}


class Case:
    """A matrix for Tenon, and the means to judge its results in double precision at unit scale."""

    def __init__(self, name, matrix, dtype, scale):
        self.name, self.scale, self.wide = name, scale, matrix.dtype
        self.input = (matrix * scale).to(dtype)
        self.matrix = self.unscaled(self.input)
        self.limit = BOUND * max(matrix.shape) * torch.finfo(dtype).eps
        self.failures = []

    def unscaled(self, result, power=1):
        return result.to(torch.promote_types(result.dtype, self.wide)) * self.scale**-power

    def widened(self, result):
        return self.unscaled(result, 0)

    def check(self, what, holds):
        if not holds:
            self.failures.append(f"{self.name}: {what}")

    def small(self, what, residual, size):
        error = residual.abs().sum(0).max()
        self.check(f"{what} is {error / (self.limit * size):.3g} times the bound", error <= self.limit * size)

    def multiplies_back(self, product):
        self.small("the residual", product - self.matrix, norm(self.matrix))

    def orthonormal(self, columns):
        columns = self.widened(columns)
        self.small("the loss of orthogonality", columns.mH @ columns - torch.eye(columns.size(1)), 1)


def norm(matrix):
    return matrix.abs().sum(0).max()


def cases(dtype, prepare):
    torch.manual_seed(DTYPES.index(dtype))
    wide, scales = torch.promote_types(dtype, torch.float64), itertools.cycle(SCALES[dtype.to_real()])
    for n in [*SIZES, 300]:
        # Skipping one scale for each size brings every kind to every scale.
        next(scales)
        for (kind, make), scale in zip(KINDS.items(), scales, strict=False):
            if n < 300 or not dtype.is_complex or kind in ("random", "adjacency"):
                for matrix in prepare(make(n, wide)):
                    yield Case(f"{kind} {list(matrix.shape)} at {scale}", matrix, dtype, scale)


def square(a):
    return [a]


def any_shape(a):
    n = len(a)
    return [a, a[:, : n - n // 4], a[: (n + 2) // 3]] if n < 300 else [a]


def hermitian(a):
    return [(a + a.mH) / 2]


def positive_definite(a):
    return [a @ a.mH + (norm(a) ** 2 * 1e-4 + 1e-3) * torch.eye(len(a))]


def regular(a):
    return [a + (norm(a) + 1) * 1e-2 * unitary(len(a), a.dtype)]


def cholesky(case):
    factor = case.unscaled(call("linalg_cholesky.default", case.input), 0.5)
    case.multiplies_back(factor @ factor.mH)
    case.check("L is not triangular", torch.equal(factor, factor.tril()))


def lu(case):
    p, lower, upper = call("linalg_lu.default", case.input)
    case.multiplies_back(case.widened(p) @ case.widened(lower) @ case.unscaled(upper))
    case.check("a multiplier is too large", lower.abs().max() < 1.42)


def qr(case):
    for mode in ("reduced", "complete")[: 1 + (case.input.size(0) > case.input.size(1))]:
        q, r = call("linalg_qr.default", case.input, mode)
        case.multiplies_back(case.widened(q) @ case.unscaled(r))
        case.orthonormal(q)
        case.check("R is not triangular", torch.equal(r, r.triu()))


def svd(case):
    k = min(case.input.shape)
    for full in (False, True)[: 1 + (k < max(case.input.shape))]:
        u, s, vh = call("linalg_svd.default", case.input, full)
        case.multiplies_back(case.widened(u[:, :k]) * case.unscaled(s) @ case.widened(vh[:k]))
        case.orthonormal(u)
        case.orthonormal(vh.mH)
        case.check("the values are out of order", (s[1:] <= s[:-1]).all() and s[-1] >= 0)
    alone = call("linalg_svdvals.default", case.input)
    case.small("the error of svdvals", (case.unscaled(alone) - case.unscaled(s))[None], norm(case.matrix))


def eigh(case):
    w, v = call("linalg_eigh.default", case.input)
    case.multiplies_back(case.widened(v) * case.unscaled(w) @ case.widened(v).mH)
    case.orthonormal(v)
    case.check("the values are out of order", (w[1:] >= w[:-1]).all())
    alone = call("linalg_eigvalsh.default", case.input)
    case.small("the error of eigvalsh", (case.unscaled(alone) - case.unscaled(w))[None], norm(case.matrix))


def eig(case):
    w, v = call("linalg_eig.default", case.input)
    w, v, a = case.unscaled(w), case.widened(v), case.matrix.to(torch.complex128)
    case.small("the residual", a @ v - v * w, norm(a))
    case.small("the error of the lengths", v.norm(dim=0)[None] - 1, 1)
    for values in (w, case.unscaled(call("linalg_eigvals.default", case.input))):
        case.small("the error of the trace", (values.sum() - a.trace())[None], norm(a))
        case.small("the error of the trace of A²", (values.square().sum() - (a * a.mT).sum())[None], a.norm() ** 2)
        if not case.input.is_complex():
            case.check("a pair is not conjugate", torch.equal(values[values.imag > 0].conj(), values[values.imag < 0]))


def solve(case):
    n = len(case.matrix)
    sides = torch.randn(n, 3, dtype=case.input.dtype)
    x = case.unscaled(call("linalg_solve.default", case.input, sides), -1)
    case.small("the residual", case.matrix @ x - sides, norm(case.matrix) * norm(x))
    x = case.unscaled(call("linalg_inv.default", case.input), -1)
    case.small("the residual of inv", case.matrix @ x - torch.eye(n), norm(case.matrix) * norm(x))


def lstsq(case):
    """The system is consistent, so whatever the rank, the residual is that of the dropped singular values."""
    a = case.matrix
    sides = (a @ torch.randn(a.size(1), 2, dtype=a.dtype) * case.scale).to(case.input.dtype)
    x = case.widened(call("linalg_lstsq.default", case.input, sides)[0])
    case.small("the residual", a @ x - case.unscaled(sides), norm(a) * (norm(x) + a.size(1)))


PROPERTIES = [
    (cholesky, positive_definite),
    (lu, any_shape),
    (qr, any_shape),
    (svd, any_shape),
    (eigh, hermitian),
    (eig, square),
    (solve, regular),
    (lstsq, lambda a: any_shape(a) if len(a) < 100 else []),
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("check", "prepare"), PROPERTIES, ids=[check.__name__ for check, _ in PROPERTIES])
def test_hard_matrices_at_every_scale(check, prepare, dtype):
    failures = []
    for case in cases(dtype, prepare):
        check(case)
        failures += case.failures
    assert not failures, "\n".join(failures)
