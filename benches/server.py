"""Many threads that share one model. Usage: python -m benches.server [SECONDS]"""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from toolchains import run

from .compiled import TENON, compiled

PROGRAM = compiled("server.c", *TENON, "-pthread", "-lm")
TURNS = 15


def serve(threads: int, seconds: float, width: int, most_rows: int) -> list[float]:
    return list(map(float, run(PROGRAM, threads, seconds, width, most_rows).split()))


def tiny(threads: int) -> float:
    return serve(threads, 0.5, 16, 1)[0]


def contention() -> None:
    """Two processes share nothing, so they show the most that this machine gives."""
    shared, apart = [], []
    with ThreadPoolExecutor() as pool:
        for _ in range(TURNS):
            alone = tiny(1)
            shared.append(tiny(16) / alone)
            apart.append(sum(pool.map(tiny, [1, 1])) / alone)
    print(f"a tiny network, against one thread: 16 threads {statistics.median(shared):.2f}x,", end=" ")
    print(f"two processes {statistics.median(apart):.2f}x")


def endurance(seconds: float) -> None:
    rate, median, tail, early, late = serve(16, seconds, 256, 64)
    print(f"16 threads, 1 to 64 rows of 256, for {seconds:.0f} s: {rate:.0f} requests a second")
    print(f"latency: median {median:.0f} µs, 99th percentile {tail:.0f} µs")
    print(f"memory: {early:.1f} MB after a tenth of the time, {late:.1f} MB at the end")


contention()
endurance(float(sys.argv[1]) if sys.argv[1:] else 120)
