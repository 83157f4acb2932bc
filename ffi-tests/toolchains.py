"""Builds programs against an installation, outside the checkout and with no LD_LIBRARY_PATH."""

import fcntl
import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import torch
from raw.library import ROOT
from torch.utils.cpp_extension import include_paths, library_paths

# The bindings' builds are kept between runs, so their prefix must stay where it is.
PREFIX = ROOT / "build/prefix"
OCAML_5 = Path(os.environ.get("TENON_CACHE", ROOT / ".cache")) / "ocaml5/bin"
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
    """The prefix. It and the bindings' builds are this process's until it ends: cabal and dune cannot share them."""
    lock = os.open(PREFIX.with_suffix(".lock"), os.O_CREAT | os.O_WRONLY, 0o666)
    fcntl.flock(lock, fcntl.LOCK_EX)
    run("cmake", "--install", ROOT / "build", "--prefix", PREFIX)
    return PREFIX


def native(source: Path, folder: Path, flags: Sequence[object] = (), prefix: Path | None = None) -> Path:
    """Compiles a C or C++ file with pkg-config's flags."""
    compiler = ["cc", "-std=c11"] if source.suffix == ".c" else ["c++", "-std=c++17"]
    found = run("pkg-config", "--cflags", "--libs", "tenon", prefix=prefix or installed()).split()
    run(*compiler, "-Wall", "-Wextra", "-Werror", source, *flags, *found, "-lm", "-o", folder / source.stem)
    return folder / source.stem


def libtorch_flags() -> list[str]:
    # conda keeps the libraries beside Python's, and pip inside the package.
    places = [Path(torch.__file__).parents[3], *library_paths()]
    return [
        "-std=c++20",
        *(f"-isystem{path}" for path in include_paths()),
        *(flag for place in places for flag in (f"-L{place}", f"-Wl,-rpath,{place}")),
        *("-ltorch_cpu", "-lc10"),
    ]


@functools.cache
def ocaml_variables(compilers: Path | None = None) -> dict[str, str]:
    """Installs the OCaml binding for the system's compilers or those in a folder, and tells them where it is."""
    name = compilers.parent.name if compilers else "ocaml"
    places, home = ["--root", ROOT / "bindings/ocaml", "--build-dir", ROOT / "build" / name], installed() / name
    variables = {"OCAMLPATH": f"{home}/lib", "CAML_LD_LIBRARY_PATH": f"{home}/lib/stublibs"}
    if compilers:
        libraries = compilers.resolve().parent / "lib/ocaml"
        variables |= {"PATH": f"{compilers}:{os.environ['PATH']}", "OCAMLLIB": str(libraries)}
        variables["OCAMLPATH"] += f":{libraries}"
        # conda-forge's own linker knows only an older glibc than the library was built for.
        variables["CONDA_OCAML_MKEXE"] = f"{shutil.which('cc')} -Wl,-E"
    run("env", *assignments(variables), "dune", "build", *places, "@install")
    run("env", *assignments(variables), "dune", "install", *places, "--prefix", home, "--libdir", home / "lib")
    return variables


def assignments(variables: dict[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]


def dune(folder: Path, name: str, compilers: Path | None = None) -> Path:
    """Builds an executable of the project in `folder`."""
    run("env", *assignments(ocaml_variables(compilers)), "dune", "build", "--root", ".", f"./{name}.exe", cwd=folder)
    return folder / f"_build/default/{name}.exe"


def ocaml_program(source: Path, folder: Path, compilers: Path | None = None) -> Path:
    (folder / "main.ml").write_text(source.read_text())
    (folder / "dune-project").write_text("(lang dune 2.9)")
    (folder / "dune").write_text("(executable (name main) (modules main) (libraries tenon threads.posix))")
    return dune(folder, "main", compilers)


def run_cabal(folder: Path, command: str, *words: object, level: int = 1, stdin: str = "") -> str:
    """Runs cabal offline, in a project of the binding and the package in `folder`, at a level of optimisation."""
    home = installed().parent / "cabal"
    home.mkdir(exist_ok=True)
    (home / "config").touch()
    packages = " ".join(map(str, [ROOT / "bindings/haskell", *folder.glob("*.cabal")]))
    project = f"packages: {packages}\noptimization: {level}\npackage tenon\n  tests: True\n"
    (folder / "cabal.project").write_text(project)
    options = "-v1", "--offline", f"--builddir={ROOT / 'build/haskell'}"
    return run("cabal", command, *options, *words, cwd=folder, stdin=stdin, CABAL_DIR=str(home))


def cabal(folder: Path, target: str) -> Path:
    """Builds a target of that project."""
    run_cabal(folder, "build", target)
    return Path(shutil.copy(run_cabal(folder, "list-bin", target).splitlines()[-1], folder))


def ghc(source: Path, folder: Path, flags: Sequence[str], level: int = 1) -> Path:
    """Compiles a program with its own flags, against the binding at a level of optimisation."""
    run_cabal(folder, "build", "lib:tenon", level=level)
    places = f"-i{source.parent}", "-outputdir", folder / f"{source.stem}-objects", "-o", folder / source.stem
    run_cabal(folder, "exec", "--", "ghc", *flags, *places, source, level=level)
    return folder / source.stem


def build(source: Path, folder: Path) -> Path:
    """Makes a program of one file in any of the four languages."""
    if source.suffix == ".hs":
        (folder / "Main.hs").write_text(source.read_text())
        (folder / "program.cabal").write_text(CABAL_FILE)
        return cabal(folder, "exe:program")
    if source.suffix == ".ml":
        return ocaml_program(source, folder)
    return native(source, folder, ["-O1"])
