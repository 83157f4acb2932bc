"""Size, start-up, memory, files and the bindings. Usage: python -m benches.footprint [PART]..."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path

import numpy as np
import torch
from raw import api, grad, ops
from raw.library import PATH, ROOT
from raw.objects import TensorMap
from safetensors.torch import load_file, save_file
from toolchains import build, native, run

from . import resnet
from .compiled import LIBTORCH, TENON, compiled
from .memory import peak_of


def seconds(*works: Callable[[], object], turns: int = 5) -> list[float]:
    """The least time of each, taken in turns: the differences between them are smaller than the noise."""

    def once(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return list(map(min, zip(*(list(map(once, works)) for _ in range(turns)), strict=True)))


def resident(folder: Path, *command: object) -> float:
    """A program's peak, in MB. GNU time starts it, since a child of this process would start at this one's size."""
    run("/usr/bin/time", "-f", "%M", "-o", folder / "peak", *command)
    return int((folder / "peak").read_text()) * 1024 / 1e6


def start(folder: Path) -> None:
    run("strip", PATH, "-o", folder / "stripped")
    print(f"the stripped library: {(folder / 'stripped').stat().st_size / 1e6:.1f} MB")
    programs = {"Tenon": compiled("start.c", *TENON), "libtorch": compiled("start.cpp", *LIBTORCH)}
    times = seconds(*(partial(run, program) for program in programs.values()), turns=15)
    for (name, program), taken in zip(programs.items(), times, strict=True):
        print(f"start, add and end with {name}: {1e3 * taken:.1f} ms, {resident(folder, program):.1f} MB")
    ops.randn([1 << 22])
    time.sleep(0.1)
    before = time.process_time()
    time.sleep(1)
    print(f"processor time in an idle second: {1e3 * (time.process_time() - before):.1f} ms")


def memory(folder: Path) -> None:
    program = native(ROOT / "examples/classify.c", folder, [ROOT / "examples/resnet.c", "-O2", "-lstb"])
    (folder / "model.safetensors").symlink_to(resnet.download())
    (folder / "labels.txt").write_text("label\n" * 1000)
    photograph = resources.files("sklearn.datasets") / "images/flower.jpg"
    print(f"classify, with ResNet-18: {resident(folder, program, folder, photograph):.0f} MB")

    *inputs, seed = [ops.randn([1, 8, 8192, 64]) for _ in range(4)]
    each = 8 * 8192 * 64 * 4 / 1e6
    for handle in inputs:
        api.tn_tensor_set_requires_grad(handle, True)
    attend = partial(ops.scaled_dot_product_attention, *inputs)
    forward, both = peak_of(attend) - each, peak_of(lambda: grad([attend()], inputs, [seed])) - 4 * each
    print(f"attention over 8,192 tokens, beyond its operands: {forward:.1f} MB, and {both:.1f} with its gradient")


def files(folder: Path) -> None:
    path = folder / "large.safetensors"
    save_file({str(number): torch.rand(10**6) for number in range(100)}, path)

    def load(function: object, path: Path = path) -> TensorMap:
        return TensorMap(function, bytes(path))

    mapped = lambda: [ops.sum(tensor) for tensor in load(api.tn_load_mapped).handles().values()]
    theirs = lambda: [tensor.sum() for tensor in load_file(path).values()]
    copied = partial(load, api.tn_load)
    fresh = lambda: (copied(), api.tn_empty_cache())
    a, b, c, d = seconds(mapped, theirs, fresh, lambda: np.fromfile(path, np.uint8))
    print(f"400 MB mapped and summed: {b / a:.2f}x the safetensors package, peak {peak_of(mapped):.0f} MB")
    print(f"400 MB loaded: {d / c:.2f}x a plain read, peak {peak_of(copied):.0f} MB")
    for count in (1000, 10_000):
        torch.save({str(number): torch.rand(100) for number in range(count)}, folder / f"{count}.pt")
    few, many = seconds(*(partial(load, api.tn_load, folder / f"{count}.pt") for count in (1000, 10_000)))
    print(f"a checkpoint of 10,000 tensors takes {many / few:.1f}x as long as one of 1,000")


def scaling(_: Path) -> None:
    small, large = ops.randn([1 << 22]), ops.randn([10 << 22])
    for name in ("exp", "sum", "sort"):
        few, many = seconds(*(partial(getattr(ops, name), x) for x in (small, large)), turns=3)
        print(f"{name} of 42 million elements takes {many / few:.1f}x as long as of 4.2 million")


def bindings(folder: Path) -> None:
    programs, calls = {}, 1_000_000
    for source in sorted(Path(__file__).with_name("loops").iterdir(), key=lambda source: source.suffix):
        (folder / source.suffix).mkdir()
        programs[source.name] = build(source, folder / source.suffix)
    times = seconds(*(partial(run, program, calls, 16) for program in programs.values()), turns=15)
    print(f"a small call from C, with its release: {1e9 * times[0] / calls:.0f} ns")
    for (name, program), taken in zip(programs.items(), times, strict=True):
        extra, peak = 1e9 * (taken - times[0]) / calls, resident(folder, program, 20_000, 1 << 20)
        print(f"{name}: {extra:.0f} ns a call more than C; {peak:.0f} MB for 20,000 temporaries of 4 MB")
    source, headers = Path(__file__).with_name("loops") / "loop.cpp", [f"-I{ROOT}/include", f"-I{ROOT}/bindings/cpp"]
    taken = seconds(partial(run, "c++", "-std=c++17", "-c", source, *headers, "-o", folder / "loop.o"))[0]
    print(f"a file that includes tenon.hpp compiles in {taken:.2f} s")


def compiling(folder: Path) -> None:
    programs = ROOT / "ffi-tests/libtorch"
    ours = [f"-I{path}" for path in (programs / "through-tenon", ROOT / "include", ROOT / "bindings/cpp")]
    for source in sorted(programs.glob("*.cpp")):
        compile_with = partial(run, "c++", "-O2", "-c", source, "-o", folder / "program.o")
        theirs = [flag for flag in LIBTORCH if flag.startswith(("-std", "-isystem"))]
        a, b = seconds(partial(compile_with, "-std=c++17", *ours), partial(compile_with, *theirs), turns=1)
        print(f"{source.name} compiles in {a:.1f} s, {a / b:.2f} of its time with libtorch")


for part in (start, memory, files, scaling, bindings, compiling):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as name:
            part(Path(name))
