"""Usage: python -m careless [--rounds N] [--seed N] [REGEX]..."""

import argparse
import collections
import gc
import os
import random
import re
import resource
import sys
import tempfile
from pathlib import Path

from conformance.isolation import Crash, in_processes
from conformance.samples import prepare
from raw import OPERATORS, Status, TenonError, api
from raw.library import EXPORTS

from . import functions, operators

MEMORY = 1 << 30
SECONDS_PER_CALL = 20
TARGETS = {key: (operators.attempts, operator) for key, operator in OPERATORS.items()}
TARGETS |= {entry["name"]: (functions.attempts, entry) for entry in EXPORTS["functions"]}


def cap_memory():
    """Tenon's own limit, and behind it the system's, which an allocation that cannot fail would run into."""
    api.tn_set_memory_limit(MEMORY)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 2 * MEMORY, resource.RLIM_INFINITY))


def examine(key, announce):
    attempts, target = TARGETS[key]
    statuses, faults, before = collections.Counter(), [], api.tn_live_bytes()
    cap_memory()
    for label, call in attempts(target, random.Random(f"{key} {OPTIONS.seed}"), OPTIONS.rounds):
        announce(label)
        try:
            call()
            statuses["OK"] += 1
        except TenonError as error:
            statuses[error.status.name] += 1
            if error.status == Status.INTERNAL or not api.tn_last_error_message():
                faults.append(f"{label[:300]}: {error}")
    call = None
    gc.collect()
    if api.tn_live_bytes() > before:
        faults.append(f"{api.tn_live_bytes() - before} bytes leaked")
    return statuses, faults


def main():
    prepare()
    keys = [key for key in TARGETS if any(re.search(pattern, key) for pattern in OPTIONS.patterns or [""])]
    totals, failed = collections.Counter(), not keys
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for key, outcome in in_processes(keys, examine, SECONDS_PER_CALL):
            statuses, faults = ({}, [outcome]) if isinstance(outcome, Crash) else outcome
            totals.update(statuses)
            failed |= bool(faults)
            for fault in {str(fault).rpartition(" at ")[2][:60]: fault for fault in faults}.values():
                print(f"{key}: {fault}", flush=True)
    print(", ".join(f"{count} {status}" for status, count in totals.most_common()))
    print(f"{totals.total()} calls: {'FAILED' if failed else 'ok'}")
    return int(failed)


parser = argparse.ArgumentParser(prog="python -m careless")
parser.add_argument("patterns", nargs="*", metavar="REGEX", help="searched for in add.Tensor, tn_load and the like")
parser.add_argument("--rounds", type=int, default=3, help="calls for each parameter of each symbol, at least")
parser.add_argument("--seed", type=int, default=0)
OPTIONS = parser.parse_args()
sys.exit(main())
