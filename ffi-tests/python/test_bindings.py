"""Each binding's own tests and its example, against an installation."""

import shutil

import pytest
from raw.library import ROOT
from toolchains import run


def assert_learned(output):
    assert float(output.removeprefix("accuracy ")) > 0.97


@pytest.mark.parametrize("flags", [["-Wpedantic", "-O1"], ["-fsanitize=address,undefined", "-fno-sanitize-recover"]])
def test_cpp(native, tmp_path, flags):
    native(ROOT / "ffi-tests/cpp/binding.cpp", tmp_path, cwd=tmp_path, flags=flags)


def test_cpp_example(native, tmp_path):
    assert_learned(native(ROOT / "examples/cpp/circle.cpp", cwd=tmp_path))


def test_haskell(cabal, tmp_path):
    assert ", 0 failures" in cabal(tmp_path, "run", "tenon:test:binding")


def test_haskell_example(cabal, tmp_path):
    assert_learned(cabal(shutil.copytree(ROOT / "examples/haskell", tmp_path / "circle"), "run", "exe:circle"))


def test_ocaml(dune, tmp_path):
    shutil.copy(ROOT / "ffi-tests/ocaml/binding.ml", tmp_path)
    dune(tmp_path, "binding")


def test_ocaml_example(dune, tmp_path):
    assert_learned(dune(shutil.copytree(ROOT / "examples/ocaml", tmp_path / "circle"), "circle"))


def test_the_ocaml_toplevel_prints_tensors(ocaml_path):
    phrases = '#use "topfind";;\n#require "tenon.top";;\nTenon.Nx.(ones float32 [|2|]);;\n'
    assert "[1., 1.]" in run("ocaml", "-noinit", stdin=phrases, **ocaml_path)


@pytest.mark.parametrize(
    ("test", "tool"), [(test_cpp_example, "native"), (test_haskell_example, "cabal"), (test_ocaml_example, "dune")]
)
def test_a_binding_refuses_an_older_library(test, tool, request, tmp_path, monkeypatch):
    (tmp_path / "old.c").write_text("unsigned tn_abi_version(void) { return 0; }")
    run("cc", "-shared", "-fPIC", tmp_path / "old.c", "-o", tmp_path / "old.so")
    toolchain = request.getfixturevalue(tool)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "old.so"))
    with pytest.raises(AssertionError, match="needs version 1 of Tenon's ABI, but the library has version 0"):
        test(toolchain, tmp_path)
