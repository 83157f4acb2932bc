"""The machine's limits, and how near to them a case comes."""

import ctypes
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from .compiled import compiled
from .contest import Contest


def processor() -> str:
    return str((re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()])[0])


def best_rate(work: Callable[[int], float], threads: int) -> float:
    def rate() -> float:
        start = time.perf_counter()
        return sum(pool.map(work, range(threads))) / (time.perf_counter() - start)

    with ThreadPoolExecutor(threads) as pool:
        return max(rate() for _ in range(8))


@dataclass
class Limits:
    # Each is for a second: f32 operations, and bytes to and from main memory.
    flops: float
    bytes: float

    @staticmethod
    def measure(threads: int) -> "Limits":
        loops = ctypes.CDLL(compiled("machine.c", "-shared", "-fPIC", "-march=native"))
        loops.multiply_add.restype = loops.stream.restype = ctypes.c_double
        rows = torch.ones(threads, 3 << 24)
        multiply = lambda _: loops.multiply_add(ctypes.c_float(0.5), ctypes.byref(ctypes.c_float()))
        stream = lambda row: loops.stream(ctypes.c_void_p(rows[row].data_ptr()), ctypes.c_size_t(rows.size(1)))
        return Limits(best_rate(multiply, threads), best_rate(stream, threads))

    def seconds(self, contest: Contest) -> float:
        """The time of the case's products or of its memory traffic, whichever is longer. 0 if neither is known."""
        with FlopCounterMode(display=False) as counter:
            contest.theirs()
        return float(max(counter.get_total_flops() / self.flops, contest.bytes / self.bytes))
