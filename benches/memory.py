"""Peaks of resident memory, in MB. Linux only."""

import ctypes
from collections.abc import Callable
from pathlib import Path

from raw import api


def megabytes(field: str) -> float:
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines[field].split()[0]) * 1024 / 1e6


def peak_of(work: Callable[[], object], times: int = 1) -> float:
    """How far this process grows, from a start at which neither allocator holds anything in reserve."""
    api.tn_empty_cache()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    for _ in range(times):
        work()
    return megabytes("VmHWM") - before
