"""Recurrent layers."""

from typing import Any

import torch
from raw import OPERATORS, Handle, grad, to_torch

from ..contest import Contest, assert_agree, case, operator


def weights(gates: int, features: int, units: int) -> list[torch.Tensor]:
    rows = gates * units
    return [torch.randn(shape) / units**0.5 for shape in [(rows, features), (rows, units), (rows,), (rows,)]]


def inference(name: str, steps: int, batch: int, units: int) -> Contest:
    sequence, zeros = torch.randn(steps, batch, units), torch.zeros(1, batch, units)
    state, gates = ([zeros, zeros], 4) if name == "lstm" else (zeros, 3)
    return operator(f"{name}.input", sequence, state, weights(gates, units, units), True, 1, 0.0, False, False, False)


@torch.inference_mode(False)
def lstm_training(steps: int, batch: int, units: int) -> Contest:
    """Forward and backward, with the gradients of the input and of every weight."""
    leaves = [leaf.requires_grad_() for leaf in [torch.randn(steps, batch, units), *weights(4, units, units)]]
    seed, zeros = torch.randn(steps, batch, units), torch.zeros(1, batch, units)
    our_leaves = [Handle.of(leaf, requires_grad=True) for leaf in leaves]
    our_seed, our_zeros = Handle.of(seed), Handle.of(zeros)
    settings = True, 1, 0.0, True, False, False

    def ours() -> Any:
        output, _, _ = OPERATORS["lstm.input"](our_leaves[0], [our_zeros, our_zeros], our_leaves[1:], *settings)
        return grad([output], our_leaves, [our_seed])

    def theirs() -> Any:
        with torch.inference_mode(False):
            output, _, _ = torch.lstm(leaves[0], [zeros, zeros], leaves[1:], *settings)
            return torch.autograd.grad(output, leaves, seed)

    return Contest(ours, theirs, lambda: assert_agree(to_torch(ours()), theirs()))


case("recurrent", "lstm 64 steps, batch 32, 256 units", lambda: inference("lstm", 64, 32, 256))
case("recurrent", "lstm 128 steps, batch 1, 256 units", lambda: inference("lstm", 128, 1, 256))
case("recurrent", "gru 64 steps, batch 32, 256 units", lambda: inference("gru", 64, 32, 256))
case("recurrent", "lstm training, 64 steps, batch 32, 256 units", lambda: lstm_training(64, 32, 256))
