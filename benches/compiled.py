"""Builds the programs of `native/`."""

import tempfile
from pathlib import Path

import torch
from raw.library import PATH, ROOT
from toolchains import run
from torch.utils.cpp_extension import include_paths, library_paths

SOURCES = Path(__file__).parent / "native"
FOLDER = tempfile.TemporaryDirectory()
TENON = [f"-I{ROOT}/include", PATH, f"-Wl,-rpath,{PATH.parent}"]
# conda keeps the libraries beside Python's, and pip inside the package.
PLACES = [Path(torch.__file__).parents[3], *library_paths()]
LIBTORCH = [
    "-std=c++20",
    *(f"-isystem{path}" for path in include_paths()),
    *(flag for place in PLACES for flag in (f"-L{place}", f"-Wl,-rpath,{place}")),
    *("-ltorch_cpu", "-lc10"),
]


def compiled(name: str, *flags: object) -> Path:
    target = Path(FOLDER.name, name.replace(".", "-"))
    run("cc" if name.endswith(".c") else "c++", "-O3", "-Wall", "-Wextra", SOURCES / name, *flags, "-o", target)
    return target
