"""How much memory attention takes beyond its inputs and its result. Linux only.

Usage: python -m benches.attention_memory [TOKENS]
"""

import sys
from pathlib import Path

from raw import api, grad, ops

HEADS, DEPTH = 8, 64
LIMIT_MB = 50


def megabytes(field: str) -> float:
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines[field].split()[0]) * 1024 / 1e6


def main() -> None:
    tokens = int(sys.argv[1]) if len(sys.argv) > 1 else 8192
    shape, tensor = [1, HEADS, tokens, DEPTH], HEADS * tokens * DEPTH * 4 / 1e6
    *inputs, seed = [ops.randn(shape) for _ in range(4)]
    for handle in inputs:
        api.tn_tensor_set_requires_grad(handle, True)
    print(
        f"{HEADS} heads of depth {DEPTH} over {tokens} tokens, whose scores would take {tensor * tokens / DEPTH:.0f} MB"
    )

    # The process's peak less what it holds now can only overstate what the calls need.
    before = megabytes("VmRSS")
    result = ops.scaled_dot_product_attention(*inputs)
    forward = megabytes("VmHWM") - before - tensor
    print(f"forward: {forward:.1f} MB beyond the inputs and the result")
    grad([result], inputs, [seed])
    backward = megabytes("VmHWM") - before - 4 * tensor
    print(f"backward: {backward:.1f} MB beyond those and the gradients")
    if max(forward, backward) >= LIMIT_MB:
        sys.exit(f"over the limit of {LIMIT_MB} MB")


main()
