"""Fixtures that build programs against an installation, outside the checkout and with no LD_LIBRARY_PATH."""

import os
import shutil
import subprocess

import pytest
from raw.library import ROOT

# The bindings' builds are kept between runs, so their prefix must stay where it is.
PREFIX = ROOT / "build/prefix"


def run(*command, cwd=None, prefix=PREFIX, stdin=None, **variables):
    """The output of a command that must succeed."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    environment |= {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "CMAKE_PREFIX_PATH": str(prefix), **variables}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="session")
def prefix():
    run("cmake", "--install", ROOT / "build", "--prefix", PREFIX)
    return PREFIX


@pytest.fixture(scope="session")
def native(prefix):
    """Compiles and runs one C or C++ file with pkg-config's flags."""

    def build_and_run(source, *arguments, cwd, flags=(), prefix=prefix):
        compiler = ["cc", "-std=c11"] if source.suffix == ".c" else ["c++", "-std=c++17"]
        found = run("pkg-config", "--cflags", "--libs", "tenon", prefix=prefix).split()
        run(*compiler, "-Wall", "-Wextra", "-Werror", source, *found, "-lm", *flags, "-o", cwd / "program")
        return run(cwd / "program", *arguments, cwd=cwd)

    return build_and_run


@pytest.fixture(scope="session")
def ocaml_path(prefix):
    places = "--root", ROOT / "bindings/ocaml", "--build-dir", ROOT / "build/ocaml"
    run("dune", "build", *places, "@install")
    run("dune", "install", *places, "--prefix", prefix / "ocaml", "--libdir", prefix / "ocaml/lib")
    return {"OCAMLPATH": f"{prefix}/ocaml/lib", "CAML_LD_LIBRARY_PATH": f"{prefix}/ocaml/lib/stublibs"}


@pytest.fixture(scope="session")
def dune(ocaml_path):
    """Builds and runs `folder/name.ml`, in a project of its own unless the folder has one."""

    def build_and_run(folder, name, *arguments):
        if not (folder / "dune").exists():
            (folder / "dune-project").write_text("(lang dune 2.9)")
            (folder / "dune").write_text(f"(executable (name {name}) (libraries tenon threads.posix))")
        return run("dune", "exec", "--root", ".", "--", f"./{name}.exe", *arguments, cwd=folder, **ocaml_path)

    return build_and_run


@pytest.fixture(scope="session")
def cabal(prefix):
    """Runs cabal offline, on a project of the binding and the package in `folder`."""
    home = ROOT / "build/cabal"
    home.mkdir(exist_ok=True)
    (home / "config").touch()

    def command(folder, verb, *targets):
        packages = " ".join(map(str, [ROOT / "bindings/haskell", *folder.glob("*.cabal")]))
        (folder / "cabal.project").write_text(
            f"packages: {packages}\npackage tenon\n  tests: True\n  ghc-options: -Werror\n"
        )
        options = "-v0", "--offline", f"--builddir={ROOT / 'build/haskell'}"
        return run("cabal", verb, *options, *targets, cwd=folder, CABAL_DIR=str(home))

    return command


@pytest.fixture(scope="session")
def ghc(cabal):
    """Builds and runs one Haskell file as a cabal package."""

    def build_and_run(source, *arguments, cwd):
        shutil.copy(source, cwd / "Main.hs")
        (cwd / f"{source.stem}.cabal").write_text(
            f"cabal-version: 2.4\nname: {source.stem}\nversion: 0\nexecutable {source.stem}\n  main-is: Main.hs\n"
            "  default-language: Haskell2010\n  build-depends: base, tenon, vector\n  ghc-options: -threaded -Wall -Werror\n"
        )
        return cabal(cwd, "run", f"exe:{source.stem}", "--", *arguments)

    return build_and_run
