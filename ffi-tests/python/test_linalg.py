"""Linear algebra's failures, drivers, batches and limits, and the example that uses it."""

import math
import re
import subprocess

import pytest
import torch
from raw import Handle, TenonError, call, grad, ops
from torch.testing import assert_close

CREATE_GRAPH = 2
# One for each of the small, the plain and the blocked paths.
ORDERS = [3, 12, 70]
SQUARE = ["cholesky", "det", "slogdet", "inv", "eig", "eigvals", "eigh", "eigvalsh", "matrix_exp"]
ANY_SHAPE = ["lu", "lu_factor", "qr", "svd", "svdvals", "cond"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def linalg(name, *args, **kwargs):
    return call(f"linalg_{name}" if "." in name else f"linalg_{name}.default", *args, **kwargs)


def identities(*batch, n):
    return torch.eye(n, dtype=torch.float64).repeat(*batch, 1, 1)


@pytest.mark.parametrize("n", ORDERS)
def test_a_singular_matrix_is_named(n):
    a = identities(3, 7, n=n)
    a[1, 5, 2] = a[2, 6, 0] = 0
    sides = torch.ones(3, 7, n, 2, dtype=a.dtype)
    for name, *arguments in [("inv",), ("lu_factor",), ("solve", sides), ("matrix_power", -2)]:
        with pytest.raises(TenonError, match=rf"NUMERIC: linalg_{name}: batch element \[1, 5\] is singular: pivot 3"):
            linalg(name, a, *arguments)
    with pytest.raises(TenonError, match=r"NUMERIC: .*batch element 5 is singular"):
        linalg("lstsq", a[1], sides[1], driver="gels")
    with pytest.raises(TenonError, match=r"NUMERIC: cholesky_inverse: the matrix is singular"):
        call("cholesky_inverse.default", a[1, 5])


@pytest.mark.parametrize("n", ORDERS)
def test_where_pytorch_answers_for_a_singular_matrix_so_do_we(n):
    a = identities(2, n=n)
    a[1, 2] = 0
    assert linalg("det", a).tolist() == [1, 0]
    assert [x.tolist() for x in linalg("slogdet", a)] == [[1, 0], [0, -math.inf]]
    for p in (None, 1, -math.inf):
        assert linalg("cond", a, p).tolist() == [1, math.inf]
    solved = linalg("solve_triangular", a, torch.ones(n, 1, dtype=a.dtype), True)
    assert solved[0].isfinite().all() and not solved[1, 2].isfinite()


@pytest.mark.parametrize("n", ORDERS)
@pytest.mark.parametrize("pivot", [0, -1, math.nan])
def test_a_matrix_that_is_not_positive_definite_is_named(n, pivot):
    a = identities(11, n=n)
    a[9, n - 2, n - 2] = pivot
    with pytest.raises(TenonError, match=f"NUMERIC: .*batch element 9 is not positive definite.* order {n - 1} "):
        linalg("cholesky", a)
    factors, info = linalg("cholesky_ex", a)
    assert info.tolist() == [0] * 9 + [n - 1, 0] and torch.equal(factors[10], a[10])


@pytest.mark.parametrize("n", ORDERS)
@pytest.mark.parametrize("poison", [math.nan, math.inf])
def test_what_is_not_finite_has_no_spectrum(n, poison):
    a = torch.randn(10, n, n)
    a[9, n - 1, 0] = poison
    built_on_them = ["cond", "pinv.atol_rtol_tensor", "matrix_rank.atol_rtol_tensor"]
    for name in ["eig", "eigvals", "eigh", "eigvalsh", "svd", "svdvals", *built_on_them]:
        with pytest.raises(TenonError, match=r"NUMERIC: .*batch element 9 contains NaN or infinity"):
            linalg(name, a)
    assert linalg("eigvalsh", a, "U").isfinite().all()
    exponentials = linalg("matrix_exp", a)
    assert exponentials[:9].isfinite().all() and exponentials[9].isnan().all()
    for name in ["det", "slogdet", "inv", "lu", "qr", "cholesky_ex"]:
        linalg(name, a)


@pytest.mark.parametrize("driver", [None, "gels", "gelsy", "gelsd", "gelss"])
@pytest.mark.parametrize("shape", [(40, 25), (25, 40), (6, 6), (0, 3), (3, 0)], ids=str)
def test_each_driver_fills_what_pytorchs_does(driver, shape):
    a, b = torch.randn(2, *shape, dtype=torch.float64), torch.randn(2, shape[0], 4, dtype=torch.float64)
    expected = list(torch.linalg.lstsq(a, b, driver=driver))
    if shape == (3, 0) and expected[1].numel():
        # Nothing is fitted, so all of b is left over. LAPACK returns early, and PyTorch reports zeros.
        expected[1] = b.square().sum(1)
    assert_close(linalg("lstsq", a, b, driver=driver), expected)


@pytest.mark.parametrize("driver", ["gelsy", "gelsd"])
@pytest.mark.parametrize("shape", [(40, 25), (25, 40), (5, 5)], ids=str)
def test_a_deficient_system_gets_its_shortest_solution(driver, shape):
    a = torch.randn(shape[0], 3, dtype=torch.complex128) @ torch.randn(3, shape[1], dtype=torch.complex128)
    b = torch.randn(shape[0], dtype=a.dtype)
    solution, residuals, rank, _ = linalg("lstsq", a, b, driver=driver)
    assert_close(solution, torch.linalg.pinv(a) @ b)
    assert rank == 3 and residuals.numel() == 0


def test_a_tall_f32_matrix_keeps_its_nearly_dependent_column():
    a = torch.randn(50_000, 1) + 1e-3 * torch.randn(50_000, 12)
    assert_close(linalg("svdvals", a), torch.linalg.svdvals(a.double()).float(), rtol=1e-3, atol=0)
    q, r = linalg("qr", a)
    assert_close(q @ r, a, rtol=0, atol=1e-3)


def test_a_diagonal_matrix_keeps_its_tiny_values():
    values = torch.logspace(0, -190, 20, dtype=torch.float64)
    a = values[torch.randperm(20)].diag()
    for found in linalg("svdvals", a), linalg("svd", a)[1], linalg("eigvalsh", a).flip(0), linalg("eigh", a)[0].flip(0):
        assert_close(found, values, rtol=1e-14, atol=0)


def test_balancing_finds_the_small_roots_of_a_polynomial():
    roots = torch.logspace(-6, 6, 7, dtype=torch.float64)
    coefficients = torch.ones(1, dtype=roots.dtype)
    for root in roots:
        coefficients = torch.cat([coefficients, torch.zeros(1)]) - root * torch.cat([torch.zeros(1), coefficients])
    companion = torch.ones(6, dtype=roots.dtype).diag(-1)
    companion[0] = -coefficients[1:]
    assert_close(linalg("eigvals", companion).real.sort().values, roots, rtol=1e-8, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=str)
@pytest.mark.parametrize("shape", [(1003, 3, 3), (101, 8, 8), (9, 20, 20), (1, 150, 150)], ids=str)
def test_results_depend_on_neither_the_threads_nor_the_rest_of_the_batch(shape, dtype, threads):
    a = torch.randn(shape, dtype=dtype)
    a[::3] = a[::3].tril() + 9 * torch.eye(shape[-1])
    for name in ["cholesky_ex", "slogdet", "inv", "lu_factor", "qr", "eigh", "svd", "eig"]:
        threads(1)
        alone, last = linalg(name, a), linalg(name, a[-1:])
        threads(3)
        assert_close(linalg(name, a), alone, rtol=0, atol=0)
        assert_close(last, alone[-1:] if name == "inv" else [x[-1:] for x in alone], rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (3, 8), (8, 8), (4, 0)], ids=str)
def test_a_small_qr_is_the_same_in_any_company(shape, mode, dtype):
    a = torch.randn(27, *shape, dtype=dtype)
    a[1], a[2], a[9], a[18] = 0, a[2].triu(), a[9] * 1e-200, a[18] * 1e200
    q, r = linalg("qr", a, mode)
    for index, matrix in enumerate(a):
        assert_close((q if mode == "r" else q[index], r[index]), linalg("qr", matrix, mode), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["eig", "eigh", "svd"])
def test_complex_vectors_have_second_derivatives(name):
    a, direction = torch.randn(2, 4, 4, dtype=torch.complex128, requires_grad=True).unbind()
    a, direction = ((x + x.mH if name == "eigh" else x).detach().requires_grad_() for x in (a, direction))
    index = 2 if name == "svd" else 1
    loss = getattr(torch.linalg, name)(a)[index].abs().pow(3).sum()
    expected = torch.autograd.grad(torch.autograd.grad(loss, a, create_graph=True), a, direction)[0]

    x = Handle.of(a.detach(), requires_grad=True)
    vectors = getattr(ops, f"linalg_{name}")(x)[index]
    first = grad([ops.sum(ops.pow_scalar(ops.abs(vectors), 3))], [x], None, CREATE_GRAPH)
    assert_close(grad(first, [x], [Handle.of(direction.detach())])[0].torch(), expected)
    with pytest.raises(TenonError, match=r"AUTOGRAD: .*phase"):
        grad([ops.sum(ops.real(getattr(ops, f"linalg_{name}")(x)[index]))], [x], None)


def test_a_singular_determinant_has_its_cofactors_as_gradient():
    x = Handle.of(torch.tensor([[1.0, 2], [2, 4]]), requires_grad=True)
    assert_close(grad([ops.linalg_det(x)], [x], None)[0].torch(), torch.tensor([[4.0, -2], [-2, 1]]))


@pytest.mark.parametrize("pivot", [0, 4, -1, 2**31 - 1, -(2**31)])
def test_a_pivot_must_be_a_row(pivot):
    with pytest.raises(TenonError, match=f"INDEX: .*pivot {pivot} is not a row from 1 to 3"):
        linalg("lu_solve", torch.eye(3), torch.tensor([1, pivot, 3], dtype=torch.int32), torch.ones(3, 1))


@pytest.mark.parametrize("sizes", [(2**28, 2**28), (2**40, 0, 0), (0, 2**28, 2**28), (2**40, 0), (0, 2**40)], ids=str)
def test_absurd_sizes_are_answered_or_refused(sizes):
    a = ops.expand(Handle.of(torch.ones(())), list(sizes))
    attempts = [(f"linalg_{name}",) for name in [*SQUARE, *ANY_SHAPE, "pinv", "matrix_rank"] if name != "matrix_exp"]
    attempts += [("linalg_solve", a), ("linalg_lstsq", a), ("linalg_solve_triangular", a, True), ("cholesky_inverse",)]
    attempts += [("linalg_matrix_power", 0), ("linalg_matrix_exp",), ("linalg_vector_norm",), ("cdist", a), ("pdist",)]
    for name, *arguments in attempts:
        try:
            getattr(ops, name)(a, *arguments)
        except TenonError as failure:
            assert re.match("MEMORY|SHAPE|LIMIT", str(failure))


def test_the_ends_of_i64_are_powers():
    swap = torch.eye(2).flip(0)
    assert torch.equal(linalg("matrix_power", swap, 2**63 - 1), swap)
    assert torch.equal(linalg("matrix_power", swap, -(2**63)), torch.eye(2))


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, math.inf])
def test_long_norms_and_many_distances(p):
    x, y = torch.randn(3, 40_000), torch.randn(150, 37, dtype=torch.float64)
    for dim in (0, 1):
        expected = torch.linalg.vector_norm(x.double(), p, dim).float()
        assert_close(linalg("vector_norm", x, p, [dim]), expected, rtol=2e-7, atol=0)
    handle, points = Handle.of(y, requires_grad=True), y.clone().requires_grad_()
    ours, theirs = ops.pdist(handle, float(p)), torch.pdist(points, p)
    assert_close(ours.torch(), theirs)
    assert_close(grad([ops.sum(ours)], [handle], None)[0].torch(), torch.autograd.grad(theirs.sum(), points)[0])


def test_the_example_finds_the_drift_and_the_tones(example):
    output = subprocess.run([example("signal.c")], check=True, capture_output=True, text=True).stdout
    drift = re.search(r"drift  (\S+) (\S+) t (\S+) t\^2", output).groups()
    assert list(map(float, drift)) == pytest.approx([4, -3, 1.5], abs=0.2)
    hertz, amplitudes = zip(*re.findall(r"tone +(\S+) Hz, amplitude (\S+)", output), strict=True)
    assert hertz == ("50.0", "120.5", "333.0")
    assert list(map(float, amplitudes)) == pytest.approx([1, 0.6, 0.25], abs=0.04)
