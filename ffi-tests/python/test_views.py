"""Views, copies and assembly: what PyTorch's samples are too small or too tame to show."""

import ctypes
import itertools

import numpy as np
import pytest
import torch
from raw import DTYPES, OPERATORS, Handle, Status, TenonError, api, grad, ops, result_of, to_torch

ONE_OF_EACH_WIDTH = [torch.uint8, torch.int16, torch.float32, torch.float64, torch.complex128]
LOWEST, HIGHEST = -(2**63), 2**63 - 1


def counting(*shape, dtype=torch.float64):
    return (torch.arange(int(np.prod(shape))) % 251).reshape(shape).to(dtype)


def names_of(tensor):
    """The one-letter name of each dimension, or a dot."""
    buffer, names = ctypes.create_string_buffer(2), ""
    for dim in range(len(tensor.shape)):
        result_of(api.tn_tensor_dim_name, tensor, dim, buffer, len(buffer))
        names += buffer.value.decode() or "."
    return names


VIEWS = {
    "alias": (),
    "as_strided": ([3, 3], [1, 2], 5),
    "atleast_3d": (),
    "broadcast_to": ([2, 4, 6, 2],),
    "chunk": (3, 1),
    "detach": (),
    "diagonal": (1,),
    "dsplit": (2,),
    "expand": ([1000, -1, -1, -1],),
    "flatten": (),
    "hsplit_at": ([4, 1],),
    "mh": (),
    "movedim": (0, 2),
    "narrow": (1, 2, 3),
    "permute": ([2, 0, 1],),
    "ravel": (),
    "reshape": ([8, -1],),
    "select": (1, -1),
    "slice": (1, None, None, -2),
    "split": (3,),
    "squeeze": (),
    "tensor_split": (5, 1),
    "unbind": (),
    "unflatten": (1, [2, -1]),
    "unfold": (1, 3, 1),
    "unsqueeze": (-1,),
    "view_as_complex": (),
    "view_dtype": (torch.uint8,),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_allocates_no_storage(name):
    base = Handle.of(counting(4, 6, 2))
    before = api.tn_live_bytes()
    views = getattr(ops, name)(base, *VIEWS[name])
    assert api.tn_live_bytes() == before
    for view in views if isinstance(views, list) else [views]:
        assert view.storage_address() == base.storage_address()


def test_slices_are_numpys():
    array = counting(2, 5).numpy()
    base = Handle.of(torch.from_numpy(array))
    bounds = [None, LOWEST, -7, -5, -2, 0, 1, 4, 5, HIGHEST]
    for start, end, step in itertools.product(bounds, bounds, [LOWEST + 1, -6, -2, -1, 1, 3, HIGHEST]):
        assert ops.slice(base, 1, start, end, step).torch().tolist() == array[:, start:end:step].tolist()


def test_a_negative_step_is_written_and_differentiated_through():
    x = Handle.of(torch.zeros(6, dtype=torch.float64), requires_grad=True)
    [gradient] = grad([ops.slice(x, 0, 4, None, -2)], [x], [Handle.of(counting(3) + 1)])
    assert gradient.torch().tolist() == [3, 0, 2, 0, 1, 0]
    assert ops.slice_scatter(x, counting(3) + 1, 0, 4, None, -2).torch().tolist() == [3, 0, 2, 0, 1, 0]


@pytest.mark.parametrize("dtype", ONE_OF_EACH_WIDTH)
def test_large_copies_in_any_order(dtype):
    tensor = counting(3, 67, 133, dtype=dtype)
    base = Handle.of(tensor)
    for order in itertools.permutations(range(3)):
        assert torch.equal(ops.contiguous(ops.permute(base, order)).torch(), tensor.permute(order))
    for dims in ([2], [0, 1], [0, 1, 2]):
        assert torch.equal(ops.flip(base, dims).torch(), tensor.flip(dims))
    aligned = counting(70, 1024, dtype=dtype)[:, :70].T
    assert torch.equal(ops.contiguous(aligned).torch(), aligned)


@pytest.mark.parametrize("threads", [1, 3])
def test_assembly_is_shared_among_threads_without_seams(threads):
    before = api.tn_num_threads()
    api.tn_set_num_threads(threads)
    tensor = counting(5, 3, 97, 101, dtype=torch.float32)
    try:
        for dim in range(4):
            pieces = list(tensor.tensor_split([1, 1, 2], dim))
            assert torch.equal(ops.cat([piece.contiguous() for piece in pieces], dim).torch(), tensor)
            assert torch.equal(ops.roll(tensor, [-2], [dim]).torch(), tensor.roll(-2, dim))
        assert torch.equal(ops.roll(tensor, [1234]).torch(), tensor.roll(1234))
        assert torch.equal(ops.tril(tensor, -3).torch(), tensor.tril(-3))
        for mode in ("constant", "reflect", "replicate", "circular"):
            assert torch.equal(
                ops.pad(tensor, [2, 3, 4, -1], mode).torch(), torch.nn.functional.pad(tensor, [2, 3, 4, -1], mode)
            )
        counts = torch.arange(500) % 7 * 30
        assert torch.equal(ops.repeat_interleave_indices(counts).torch(), torch.repeat_interleave(counts))
    finally:
        api.tn_set_num_threads(before)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if "int" in str(dtype)])
def test_integers_keep_every_bit(dtype):
    name, top = str(dtype).removeprefix("torch."), torch.iinfo(dtype).max
    array = np.array([top - 4, top - 2, top], dtype=name)
    assert ops.arange_step(top, top - 5, -2, dtype).torch().tolist() == array[::-1].tolist()
    assert ops.linspace(top - 4, top, 3, dtype).torch().tolist() == array.tolist()
    assert ops.full([1], top, dtype).torch().tolist() == [top]
    assert ops.constant_pad_nd(torch.from_numpy(array), [1, -1], top).torch().tolist() == [top, top - 4, top - 2]
    assert ops.diag(torch.from_numpy(array)).torch().tolist() == np.diag(array).tolist()


def test_a_source_that_overlaps_its_destination_is_read_first():
    for write, expected in [
        (lambda x: ops.copy_(ops.narrow(x, 0, 1, 3), ops.narrow(x, 0, 0, 3)), [0, 0, 1, 2]),
        (lambda x: ops.copy_(x, ops.slice(x, 0, None, None, -1)), [3, 2, 1, 0]),
        (lambda x: ops.copy_(ops.view(x, [2, 2]), ops.t(ops.view(x, [2, 2]))), [0, 2, 1, 3]),
        (lambda x: ops.fill_tensor_(x, ops.select(x, 0, 2)), [2, 2, 2, 2]),
        (lambda x: ops.cat.symbol("Out")(x, ops.chunk(x, 2)[::-1], 0), [2, 3, 0, 1]),
        (lambda x: ops.triu.symbol("Out")(ops.view(x, [2, 2]), ops.t(ops.view(x, [2, 2])), 0), [0, 2, 0, 3]),
    ]:
        x = Handle.of(counting(4))
        write(x)
        assert x.torch().tolist() == expected


def test_a_destination_that_overlaps_itself_is_refused():
    x = Handle.of(counting(4))
    for target in (ops.expand(x, [2, 4]), ops.unfold(x, 0, 2, 1)):
        for write in (ops.zero_, ops.uniform_, ops.tril.in_place):
            with pytest.raises(TenonError, match="ARGUMENT: .*overlaps itself"):
                write(target)
    assert x.torch().tolist() == [0, 1, 2, 3]


def test_copy_from_writes_to_its_second_argument():
    destination = Handle.of(torch.zeros(0, dtype=torch.int32))
    result = ops.copy_into_resized(counting(2, 2), destination)
    ops.copy_into(torch.tensor(7.9), ops.select(result, 0, 1))
    assert destination.torch().tolist() == [[0, 1], [7, 7]]


def test_names_follow_their_dimensions():
    x = Handle.of(counting(2, 3, 3))
    x.set_names("abc")
    assert names_of(ops.movedim(x, 0, -1)) == "bca"
    assert names_of(ops.swapaxes(x, 0, 1)) == "bac"
    assert names_of(ops.diagonal_named(x, "d", "c", "b")) == "ad"
    assert names_of(ops.flip(x, [0])) == names_of(ops.rot90(x)) == names_of(ops.roll(x, [1], [0])) == "..."
    for names in ("abc", "dbb", "dbz"):
        with pytest.raises(TenonError, match="ARGUMENT: diagonal: "):
            ops.diagonal_named(x, *names)


def test_rank_zero_has_only_the_dimensions_0_and_minus_1():
    number = Handle.of(torch.tensor(5.0))
    for dim in (0, -1):
        assert ops.unsqueeze(number, dim).shape == ops.unfold(number, dim, 1, 1).shape == (1,)
        assert (
            ops.squeeze_dim(number, dim).shape
            == ops.flip(number, [dim]).shape
            == ops.movedim(number, dim, 0).shape
            == ()
        )
    for dim in (1, -2):
        for operator, *arguments in [
            (ops.unsqueeze, number, dim),
            (ops.squeeze_dim, number, dim),
            (ops.transpose, number, 0, dim),
            (ops.flatten, number, dim),
            (ops.flip, number, [dim]),
            (ops.stack, [number], dim),
            (ops.unbind, number, dim),
        ]:
            with pytest.raises(TenonError, match="INDEX: "):
                operator(*arguments)


def test_huge_matrices_with_few_elements_cost_little():
    assert ops.tril_indices(2**60, 5, 1 - 2**60).torch().tolist() == [[2**60 - 1], [0]]
    assert ops.triu_indices(2**60, 1).torch().tolist() == [[0], [0]]
    assert ops.tril_indices(2**60, 0).shape == (2, 0)
    assert ops.triu(ops.empty([2**40, 0])).shape == ops.repeat(ops.empty([1, 0]), [2**40, 3]).shape == (2**40, 0)
    with pytest.raises(TenonError, match="LIMIT: unbind: 1099511627776 pieces"):
        ops.unbind(ops.empty([2**40, 0]))


def test_misaligned_memory_has_no_wider_view():
    with pytest.raises(TenonError, match="ARGUMENT: .*not aligned for f32"):
        ops.view_dtype(Handle.over(torch.zeros(9, dtype=torch.uint8)[1:]), torch.float32)


@pytest.mark.parametrize("family", ["create", "view", "assemble", "random"])
def test_extreme_arguments_get_an_answer_or_a_refusal(family):
    random = np.random.default_rng(0)
    pick = lambda choices: choices[random.integers(len(choices))]
    integer = lambda: pick([0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 2**45, -(2**45), LOWEST, HIGHEST])
    real = lambda: pick([0.0, 0.5, 1.0, -1.0, 1e300, float("inf"), float("nan")])
    shapes = [(), (0,), (3,), (2, 0), (0, 2), (3, 3), (1, 2, 3), (0, 2, 3), (2, 1, 2, 2), (1, 1, 2, 2, 2)]
    dtypes = [torch.float64, torch.float64, torch.int64, torch.bool, torch.float16, torch.complex128]

    def tensor():
        values = counting(*pick(shapes), dtype=pick(dtypes))
        return Handle.of(values, requires_grad=values.dtype == torch.float64)

    makers = {
        "Tensor": tensor,
        "Tensors": lambda: [tensor() for _ in range(pick([0, 1, 2]))],
        "Int": integer,
        "Ints": lambda: [integer() for _ in range(pick([0, 1, 2, 2, 3, 4]))],
        "Float": real,
        "Scalar": lambda: pick([integer(), integer(), real(), 2**64 - 1, 1j]),
        "Bool": lambda: pick([False, True]),
        "Options": lambda: pick([None, *DTYPES]),
        "DType": lambda: pick(list(DTYPES)),
        "MemoryFormat": lambda: pick([torch.contiguous_format, torch.preserve_format, torch.channels_last]),
        "Dimname": lambda: "a",
        "Generator": lambda: None,
    }
    for operator in (operator for operator in OPERATORS.values() if operator.family == family):
        for _ in range(150):
            values = [pick(p.choices) if p.choices else makers[p.kind]() for p in operator.parameters]
            try:
                result = operator(*values)
                if isinstance(result, Handle) and np.prod(result.shape, dtype=float) < 1e4:
                    to_torch(result)
                    if result.requires_grad and isinstance(values[0], Handle) and values[0].requires_grad:
                        grad([result], values[:1], [ops.ones_like(result)])
            except TenonError as error:
                assert error.status != Status.INTERNAL, f"{operator.key}{values}: {error}"
