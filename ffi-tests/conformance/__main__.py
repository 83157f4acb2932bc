"""Usage: python -m conformance [--quick] [-f FAMILY]... [REGEX]..."""

import argparse
import collections
import gc
import importlib
import multiprocessing
import multiprocessing.connection
import pkgutil
import re
import signal
import sys
import traceback
import warnings

import torch
from raw import OPERATORS

from . import families
from .checks import Examination, Report
from .notes import NOTES
from .recording import cache_folder

SECONDS_PER_CHECK = 60
FORK = multiprocessing.get_context("fork")


def examine(operator, quick, connection, latest):
    def announce(step):
        latest.value = step.encode()[: len(latest) - 1]
        signal.alarm(SECONDS_PER_CHECK)

    examination = Examination(operator, announce)
    try:
        examination.run(quick)
    except Exception:
        examination.report.fail("harness", f"{latest.value.decode()}\n{traceback.format_exc(limit=-4)}")
    connection.send(examination.report)


def reports(operators, quick, jobs):
    """Examines each operator in a process of its own, so that a crash or a hang is one more failure."""
    waiting, running = collections.deque(operators), {}
    while waiting or running:
        while waiting and len(running) < jobs:
            operator, (receiver, sender), latest = waiting.popleft(), FORK.Pipe(False), FORK.RawArray("c", 1000)
            process = FORK.Process(target=examine, args=(operator, quick, sender, latest))
            process.start()
            sender.close()
            running[receiver] = operator, process, latest
        for receiver in multiprocessing.connection.wait(running):
            operator, process, latest = running.pop(receiver)
            try:
                report = receiver.recv()
            except EOFError:
                process.join()
                report = Report(operator.key)
                report.fail("crash", f"{signal.Signals(abs(process.exitcode)).name} in {latest.value.decode()}")
            process.join()
            yield report


def show_failures(report, limit):
    by_check = collections.defaultdict(list)
    for check, message in report.failures:
        by_check[check].append(message)
    for check, messages in by_check.items():
        print(f"{report.key}: {check}: {len(messages)} failed, {report.counts[check, 'passed']} passed")
        for message in messages[:limit]:
            print(f"    {message[: 2000 if check == 'harness' else 400]}", flush=True)


def show_totals(totals):
    checks = ["value", "refusal", "layout", "form", "gradient", "second"]
    print(f"{'passed/known/failed':<20}" + "".join(f"{check:>17}" for check in checks))
    for family, counts in totals.items():
        cells = ["/".join(str(counts[check, kind]) for kind in ("passed", "known", "failed")) for check in checks]
        print(f"{family:<20}" + "".join(f"{cell:>17}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance")
    parser.add_argument("patterns", nargs="*", metavar="REGEX", help="searched for in keys such as add.Tensor")
    parser.add_argument("-f", "--family", action="append", default=[])
    parser.add_argument("--quick", action="store_true", help="replay a few samples of each operator")
    parser.add_argument("--show", type=int, default=2, help="failures to print for each operator and check")
    parser.add_argument("--jobs", type=int, default=multiprocessing.cpu_count())
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    cache_folder()
    for module in pkgutil.iter_modules(families.__path__):
        importlib.import_module(f"{families.__name__}.{module.name}")
    gc.freeze()

    operators = [o for o in OPERATORS.values() if not options.family or o.family in options.family]
    operators = [o for o in operators if any(re.search(pattern, o.key) for pattern in options.patterns or [""])]
    totals, excuses, failed = collections.defaultdict(collections.Counter), set(), not operators
    for report in reports(operators, options.quick, options.jobs):
        show_failures(report, options.show)
        totals[OPERATORS[report.key].family].update(report.counts)
        excuses |= report.excuses
        failed |= bool(report.failures)
    for pattern, difference in NOTES["differs"] if not options.quick else []:
        all_ran = all(o in operators for o in OPERATORS.values() if re.fullmatch(pattern, o.key))
        if all_ran and (pattern, difference.reason) not in excuses:
            print(f"{pattern}: a known difference no longer shows, so remove it: {difference.reason}")
            failed = True
    show_totals({**totals, "all": sum(totals.values(), collections.Counter())})
    print(f"{len(operators)} operators: {'FAILED' if failed else 'ok'}")
    return int(failed)


sys.exit(main())
