"""Builds programs against an installation, outside the checkout and with no LD_LIBRARY_PATH."""

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from raw.library import ROOT

# The bindings' builds are kept between runs, so their prefix must stay where it is.
PREFIX = ROOT / "build/prefix"
CABAL_FILE = """cabal-version: 2.4
name: program
version: 0
executable program
  main-is: Main.hs
  default-language: Haskell2010
  build-depends: base, tenon, vector
  ghc-options: -threaded -Wall -Werror
"""


def run(*command: object, cwd: Path | None = None, prefix: Path = PREFIX, stdin: str = "", **variables: str) -> str:
    """The output of a command that must succeed."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    environment |= {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "CMAKE_PREFIX_PATH": str(prefix), **variables}
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=environment, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@functools.cache
def installed() -> Path:
    run("cmake", "--install", ROOT / "build", "--prefix", PREFIX)
    return PREFIX


def native(source: Path, folder: Path, flags: Sequence[object] = (), prefix: Path | None = None) -> Path:
    """Compiles a C or C++ file with pkg-config's flags."""
    compiler = ["cc", "-std=c11"] if source.suffix == ".c" else ["c++", "-std=c++17"]
    found = run("pkg-config", "--cflags", "--libs", "tenon", prefix=prefix or installed()).split()
    run(*compiler, "-Wall", "-Wextra", "-Werror", source, *flags, *found, "-lm", "-o", folder / source.stem)
    return folder / source.stem


@functools.cache
def ocaml_variables() -> dict[str, str]:
    """Installs the OCaml binding, and tells its tools where it is."""
    places, home = ["--root", ROOT / "bindings/ocaml", "--build-dir", ROOT / "build/ocaml"], installed() / "ocaml"
    run("dune", "build", *places, "@install")
    run("dune", "install", *places, "--prefix", home, "--libdir", home / "lib")
    return {"OCAMLPATH": f"{home}/lib", "CAML_LD_LIBRARY_PATH": f"{home}/lib/stublibs"}


def dune(folder: Path, name: str) -> Path:
    """Builds an executable of the project in `folder`."""
    variables = [f"{name}={value}" for name, value in ocaml_variables().items()]
    run("env", *variables, "dune", "build", "--root", ".", f"./{name}.exe", cwd=folder)
    return folder / f"_build/default/{name}.exe"


def cabal(folder: Path, target: str) -> Path:
    """Builds a target offline, in a project of the binding and the package in `folder`."""
    home = installed().parent / "cabal"
    home.mkdir(exist_ok=True)
    (home / "config").touch()
    packages = " ".join(map(str, [ROOT / "bindings/haskell", *folder.glob("*.cabal")]))
    (folder / "cabal.project").write_text(f"packages: {packages}\npackage tenon\n  tests: True\n")
    options = "-v1", "--offline", f"--builddir={ROOT / 'build/haskell'}", target
    run("cabal", "build", *options, cwd=folder, CABAL_DIR=str(home))
    built = run("cabal", "list-bin", *options, cwd=folder, CABAL_DIR=str(home)).splitlines()[-1]
    return Path(shutil.copy(built, folder))


def build(source: Path, folder: Path) -> Path:
    """Makes a program of one file in any of the four languages."""
    if source.suffix == ".hs":
        (folder / "Main.hs").write_text(source.read_text())
        (folder / "program.cabal").write_text(CABAL_FILE)
        return cabal(folder, "exe:program")
    if source.suffix == ".ml":
        (folder / "main.ml").write_text(source.read_text())
        (folder / "dune-project").write_text("(lang dune 2.9)")
        (folder / "dune").write_text("(executable (name main) (modules main) (libraries tenon threads.posix))")
        return dune(folder, "main")
    return native(source, folder, ["-O1"])
