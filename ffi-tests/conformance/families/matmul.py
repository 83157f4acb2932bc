import itertools

import torch

from ..notes import given, samples

EQUATIONS = {
    "ii": [(4, 4)],
    "iji->ji": [(3, 2, 3)],
    "iii->i": [(3, 3, 3)],
    "bA": [(2, 3)],
    "...ii->...i": [(2, 3, 3)],
    "i...->": [(2, 3, 4)],
    " i j , j k -> k i ": [(2, 3), (3, 4)],
    "...ij,...jk": [(5, 1, 2, 3), (4, 3, 2)],
    "i...j,j...->...i": [(2, 1, 4, 3), (3, 5, 4)],
    "ij,ij->i": [(3, 1), (3, 4)],
    "ij,jk->ik": [(2, 0), (1, 3)],
    "ab,cd->db": [(2, 3), (4, 5)],
    ",i->i": [(), (3,)],
    "i,i,i->": [(4,), (4,), (4,)],
    "bn,anm,bm->ba": [(2, 5), (3, 5, 4), (2, 4)],
    "ab,bc,cd,de,ea": [(2, 3), (3, 4), (4, 2), (2, 5), (5, 2)],
    "iij,jkk,l->li": [(2, 2, 3), (3, 4, 4), (1,)],
}


def operands(shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, dtype=torch.float64, generator=generator) for shape in shapes]


@samples(r"einsum\.default")
def _(operator):
    for equation, shapes in EQUATIONS.items():
        yield given(equation, operands(shapes))
    for path in [0, 1, 0, 1], [2, 1, 1, 0], [0, 2, 0, 1], [0, 0, 0, 1], [0, 3, 0, 1], [0, 1]:
        yield given("ij,jk,kl", operands([(2, 3), (3, 4), (4, 5)]), path=path)


@samples(r"tensordot\.default")
def _(operator):
    yield given(*operands([(2, 1, 3), (3, 4, 5)]), [1, -1], [2, 0])
    yield given(*operands([(2, 3), (4,)]), [], [])
    yield given(*operands([(2, 3), (3, 3)]), [1, 1], [0, 1])


@samples(r"chain_matmul\.default")
def _(operator):
    for sizes in [], [2, 3], [2, 0, 3], [6, 2, 5, 1], [1, 4, 2, 5, 3, 6]:
        yield given(operands(itertools.pairwise(sizes)))
    yield given(operands([(2, 3), (4, 2)]))
    yield given(operands([(3,), (3, 2)]))
