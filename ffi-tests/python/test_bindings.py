"""Each binding's own tests and its example, against an installation."""

import shutil

import pytest
from raw.library import ROOT
from toolchains import build, cabal, dune, native, ocaml_variables, run

EXAMPLES = {
    "cpp": lambda folder: native(folder / "circle.cpp", folder),
    "haskell": lambda folder: cabal(folder, "exe:circle"),
    "ocaml": lambda folder: dune(folder, "circle"),
}


def test_cpp(tmp_path):
    flags = ["-Wpedantic", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
    run(native(ROOT / "ffi-tests/cpp/binding.cpp", tmp_path, flags), tmp_path)


def test_haskell(tmp_path):
    assert ", 0 failures" in run(cabal(tmp_path, "tenon:test:binding"))


def test_ocaml(tmp_path):
    run(build(ROOT / "ffi-tests/ocaml/binding.ml", tmp_path))


def test_the_ocaml_toplevel_prints_tensors():
    phrases = '#use "topfind";;\n#require "tenon.top";;\nTenon.Nx.(ones float32 [|2|]);;\n'
    assert "[1., 1.]" in run("ocaml", "-noinit", stdin=phrases, **ocaml_variables())


@pytest.mark.parametrize("language", EXAMPLES)
def test_the_example_learns_and_refuses_an_older_library(language, tmp_path):
    program = EXAMPLES[language](shutil.copytree(ROOT / "examples" / language, tmp_path / "circle"))
    assert float(run(program).removeprefix("accuracy ")) > 0.97

    (tmp_path / "old.c").write_text("unsigned tn_abi_version(void) { return 0; }")
    run("cc", "-shared", "-fPIC", tmp_path / "old.c", "-o", tmp_path / "old.so")
    with pytest.raises(AssertionError, match="needs version 1 of Tenon's ABI, but the library has version 0"):
        run(program, LD_PRELOAD=str(tmp_path / "old.so"))
