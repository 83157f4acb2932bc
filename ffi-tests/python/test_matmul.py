import numpy as np
import pytest
import torch
from raw import Handle, TenonError, call, grad, ops

INTEGERS = [np.uint8, np.uint16, np.uint32, np.uint64, np.int8, np.int16, np.int32, np.int64]


def randn(*sizes, dtype=torch.float64):
    return torch.randn(sizes, dtype=dtype, generator=torch.Generator().manual_seed(sum(sizes)))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("shapes", [[(7, 40), (40, 19)], [(5, 3, 3), (3, 3)], [(70,), (70, 9)], [(2, 9, 33), (33,)]])
def test_integer_products_are_exact_and_wrap(dtype, shapes):
    random, limits = np.random.default_rng(0), np.iinfo(dtype)
    a, b = (random.integers(limits.min, limits.max, shape, dtype, endpoint=True) for shape in shapes)
    product = call("matmul", torch.from_numpy(a), torch.from_numpy(b)).numpy()
    np.testing.assert_array_equal(product, a @ b, strict=True)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_sums_of_products_keep_their_dtype(dtype):
    random, limits = np.random.default_rng(1), np.iinfo(dtype)
    arrays = c, a, b = [random.integers(limits.min, limits.max, (3, 3), dtype) for _ in range(3)]
    tensors = [torch.from_numpy(array) for array in arrays]
    for result, expected in [
        (call("addmm", *tensors, beta=3, alpha=5), 3 * c + 5 * (a @ b)),
        (call("einsum", "ij,jk,kl", tensors), c @ a @ b),
        (call("kron", *tensors[1:]), np.kron(a, b)),
        (call("inner", *tensors[1:]), np.inner(a, b)),
    ]:
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def test_an_empty_sum_is_zero():
    assert call("inner", torch.empty(0), torch.empty(0)).equal(torch.tensor(0.0))
    assert call("matmul", torch.empty(2, 0), torch.empty(0, 3)).equal(torch.zeros(2, 3))
    assert call("linear", torch.empty(2, 0), torch.empty(3, 0), torch.ones(3)).equal(torch.ones(2, 3))
    assert call("addbmm", torch.ones(1), torch.empty(0, 2, 4), torch.empty(0, 4, 3)).equal(torch.ones(2, 3))


def test_an_empty_product_takes_no_time_however_long_its_other_sides():
    long = 2**40
    assert ops.matmul(ops.zeros([long, 0, 3]), ops.zeros([1, 3, 2])).shape == (long, 0, 2)
    assert ops.mm(ops.zeros([0, long]), ops.zeros([long, 0])).shape == (0, 0)
    with pytest.raises(TenonError, match="LIMIT"):
        ops.mm(ops.zeros([long, 0]), ops.zeros([0, long]))
    with pytest.raises(TenonError, match="MEMORY"):
        ops.mm(ops.zeros([long, 0]), ops.zeros([0, 1024]))


@pytest.mark.parametrize(("dtype", "count"), [(torch.float16, 3000), (torch.bfloat16, 600)])
def test_half_types_accumulate_wide(dtype, count):
    ones = torch.ones(3, count, dtype=dtype)
    assert call("dot", ones[0], ones[0]) == count
    assert call("linear", ones, ones).eq(count).all()
    assert call("linalg_vecdot", ones, ones).eq(count).all()


def test_a_long_dot_product_keeps_its_accuracy():
    tenths = torch.full([1 << 21], 0.1)
    exact = tenths.double().sum().item()
    assert call("dot", tenths, torch.ones(1 << 21)).item() == pytest.approx(exact, rel=5e-6)


def test_a_beta_of_zero_ignores_nan():
    start, a = Handle.of(torch.full([2, 2], torch.nan), requires_grad=True), torch.eye(2)
    result = ops.addmm(start, a, a, beta=0)
    assert result.torch().equal(a)
    assert grad([ops.sum(result)], [start])[0].torch().equal(torch.zeros(2, 2))


def test_a_product_may_overwrite_its_own_factor():
    x = randn(9, 9)
    handle = Handle.of(x)
    ops.addmm.in_place(handle, handle, handle)
    torch.testing.assert_close(handle.torch(), x + x @ x)


@pytest.mark.parametrize(
    "shapes",
    [
        [(50, 450), (450, 70)],
        [(300, 100), (100, 17)],
        [(1, 300), (300, 700)],
        [(700, 300), (300, 1)],
        [(200_000,), (200_000,)],
        [(3, 40, 90), (3, 90, 50)],
        [(2000, 4, 4), (2000, 4, 4)],
    ],
)
def test_results_do_not_depend_on_the_thread_count(shapes, threads):
    a, b = (randn(*shape, dtype=torch.float32) for shape in shapes)
    for right in b, b.transpose(0, -1).contiguous().transpose(0, -1):
        results = []
        for count in 1, 2, 5:
            threads(count)
            results.append(call("matmul", a, right))
        assert all(result.equal(results[0]) for result in results)
        torch.testing.assert_close(results[0], (a.double() @ b.double()).float(), rtol=1e-4, atol=1e-3)


def test_many_operands_are_multiplied_in_a_cheap_order():
    # From left to right the first product would take 8 TB.
    n = 1 << 20
    tall, wide, vector = torch.ones(n, 1), torch.ones(1, n), torch.ones(n)
    assert call("einsum", "i,j,j->i", [vector] * 3).eq(n).all()
    assert call("linalg_multi_dot", [tall, wide, vector]).eq(n).all()
    assert call("chain_matmul", [tall, wide, tall]).eq(n).all()


def test_very_many_operands():
    swap = torch.tensor([[0.0, 1.0], [1.0, 0.0]])
    assert call("linalg_multi_dot", [swap] * 1001).equal(swap)
    assert call("einsum", ",".join(["ij"] * 200) + "->", [swap] * 200) == 2


def test_the_highest_rank():
    x = ops.reshape(torch.arange(2.0), [1] * 63 + [2])
    assert ops.kron(x, x).shape == (1,) * 63 + (4,)
    assert ops.einsum("...i,...i", [x, x]).shape == (1,) * 63
    assert ops.tensordot(x, x, range(64), range(64)).torch() == 1
    with pytest.raises(TenonError, match="LIMIT"):
        ops.tensordot(x, x, [], [])


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("matmul", [torch.ones(2, 3), torch.ones(4, 5)], r"SHAPE: matmul: .*f32\[2,3\] by f32\[4,5\]: .* 3 and 4"),
        ("matmul", [torch.tensor(1.0), torch.ones(1)], "SHAPE: .*rank 0"),
        ("matmul", [torch.ones(2), torch.ones(2).double()], "DTYPE: .*f32.*f64"),
        ("mm", [torch.ones(2, 2).bool()] * 2, "DTYPE: .*bool"),
        ("bmm", [torch.ones(1, 2, 2), torch.ones(3, 2, 2)], "SHAPE: .*differ in length"),
        ("addmm", [torch.ones(3), torch.ones(2, 2), torch.ones(2, 2)], r"SHAPE: .*\[3\]"),
        ("linear", [torch.ones(2), torch.ones(2, 2, 2)], "SHAPE: .*weight"),
        ("linalg_cross", [torch.ones(2), torch.ones(2)], "SHAPE: .*size 3"),
        ("tensordot", [torch.ones(2), torch.ones(2), [-(2**63)], [0]], "INDEX"),
        ("einsum", ["i", []], "ARGUMENT: .*1 operands, but 0"),
        ("einsum", ["é", [torch.ones(2)]], "ARGUMENT: .*'é'"),
        ("einsum", ["......", [torch.ones(2)]], "ARGUMENT: .*single"),
        ("einsum", ["i->j", [torch.ones(2)]], "ARGUMENT: .*j belongs to no operand"),
        ("einsum", ["i->ii", [torch.ones(2)]], "ARGUMENT: .*i is repeated"),
        ("einsum", ["ii", [torch.ones(2, 3)]], "SHAPE: .*2 and 3"),
        ("einsum", ["i,i", [torch.ones(2), torch.ones(3)]], "SHAPE: .*3 .* 2"),
        ("einsum", ["i,i", [torch.ones(2)] * 2, [-(2**63), 2**63 - 1]], "ARGUMENT: .*path"),
    ],
)
def test_bad_input_is_refused(name, arguments, message):
    with pytest.raises(TenonError, match=message):
        call(name, *arguments)
