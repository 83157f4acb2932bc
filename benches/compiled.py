"""Builds the programs of `native/`."""

import tempfile
from pathlib import Path

from raw.library import PATH, ROOT
from toolchains import libtorch_flags, run

SOURCES = Path(__file__).parent / "native"
FOLDER = tempfile.TemporaryDirectory()
TENON = [f"-I{ROOT}/include", PATH, f"-Wl,-rpath,{PATH.parent}"]
LIBTORCH = libtorch_flags()


def compiled(name: str, *flags: object) -> Path:
    target = Path(FOLDER.name, name.replace(".", "-"))
    run("cc" if name.endswith(".c") else "c++", "-O3", "-Wall", "-Wextra", SOURCES / name, *flags, "-o", target)
    return target
