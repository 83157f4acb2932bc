"""Usage: python -m benches [--threads N]... [--json FILE] [REGEX]..."""

import argparse
import collections
import importlib
import json
import pkgutil
import re
import statistics
from pathlib import Path

import torch
from raw import api

from . import cases
from .contest import CASES
from .timing import measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches")
    parser.add_argument("patterns", nargs="*", metavar="REGEX", help="searched for in 'group: name'")
    parser.add_argument("--threads", type=int, action="append", help="1 and 2 by default")
    parser.add_argument("--json", type=Path, help="also write the ratios here")
    options = parser.parse_args()
    thread_counts = options.threads or [1, 2]
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")

    print(f"PyTorch {torch.__version__}; Tenon on {api.tn_instruction_set().decode()}; ratio = libtorch's time / ours")
    print(f"{'':<58}" + "".join(f"{f'{count} threads: ours ms':>22}{'ratio':>7}" for count in thread_counts))
    ratios: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
    for case in sorted(CASES, key=lambda case: case.group):
        label = f"{case.group}: {case.name}"
        if any(re.search(pattern, label) for pattern in options.patterns or [""]):
            torch.manual_seed(0)
            with torch.inference_mode():
                contest = case.prepare()
                contest.verify()
                times = [measure(contest, count) for count in thread_counts]
            print(f"{label:<58}" + "".join(f"{1e3 * a:>22.3f}{b / a:>7.2f}" for a, b in times), flush=True)
            ratios[case.group][case.name] = [theirs / ours for ours, theirs in times]
    for group, named in ratios.items():
        columns = zip(*named.values(), strict=True)
        cells = [
            f"{f'lowest {min(column):.2f}, mean':>22}{statistics.geometric_mean(column):>7.2f}" for column in columns
        ]
        print(f"{group:<58}" + "".join(cells))
    if options.json:
        options.json.write_text(json.dumps(ratios, indent=1))


main()
