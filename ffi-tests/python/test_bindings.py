"""Each binding's own tests and its example, against an installation."""

import re
import shutil
import sys

import pytest
from raw.library import ROOT
from stand_in import ENVIRONMENT
from toolchains import (
    OCAML_5,
    build,
    cabal,
    dune,
    ghc,
    installed,
    native,
    ocaml_program,
    ocaml_variables,
    run,
    run_cabal,
)

MODELS = ROOT / "ffi-tests/models"
WORDS_OF_C = re.compile(r"\b(?:tn_\w+|TN_\w+|NULL|capacity)\b")
EXAMPLES = {
    "cpp": lambda folder, name: native(folder / f"{name}.cpp", folder),
    "haskell": lambda folder, name: cabal(folder, f"exe:{name}"),
    "ocaml": dune,
}


def test_the_models_are_what_their_script_writes(tmp_path):
    run(sys.executable, MODELS / "write.py", tmp_path)
    contents = lambda folder: {path.name: path.read_bytes() for path in folder.glob("*.onnx")}
    assert contents(tmp_path) == contents(MODELS)


def test_cpp(tmp_path):
    flags = ["-Wpedantic", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
    run(native(ROOT / "ffi-tests/cpp/binding.cpp", tmp_path, flags), tmp_path, cwd=MODELS)


def test_haskell(tmp_path):
    assert ", 0 failures" in run(cabal(tmp_path, "tenon:test:binding"), cwd=MODELS)


def check_haskell(folder, flags, level):
    assert ", 0 failures" in run(ghc(ROOT / "bindings/haskell/test/Main.hs", folder, flags, level), cwd=MODELS)
    circle = ghc(ROOT / "examples/haskell/Circle.hs", folder, flags, level)
    assert float(run(circle).removeprefix("accuracy ")) > 0.97


@pytest.mark.parametrize("flags", ["-O0 -threaded", "-O2"])
def test_haskell_programs_with_other_flags(tmp_path, flags):
    check_haskell(tmp_path, flags.split(), level=1)


@pytest.mark.long
@pytest.mark.parametrize("threads", [[], ["-threaded"]], ids=["plain", "threaded"])
@pytest.mark.parametrize("level", [0, 2])
def test_the_haskell_library_at_other_levels(tmp_path, level, threads):
    check_haskell(tmp_path, [f"-O{level}", *threads], level)


def test_cabal_repl(tmp_path):
    folder = shutil.copytree(ROOT / "examples/haskell", tmp_path / "circle")
    assert "[1., 1.]" in run_cabal(folder, "repl", "exe:circle", stdin="T.ones [2]\n")


@pytest.mark.parametrize("compilers", [None, OCAML_5], ids=["system", "5"])
def test_ocaml(tmp_path, compilers):
    run(ocaml_program(ROOT / "ffi-tests/ocaml/binding.ml", tmp_path, compilers), cwd=MODELS)


@pytest.mark.parametrize("name", ["raven", "typed"])
def test_ocaml_modules(tmp_path, name):
    run(ocaml_program(ROOT / f"ffi-tests/ocaml/{name}.ml", tmp_path), cwd=MODELS)


def test_ocaml_fibers(tmp_path):
    run(ocaml_program(ROOT / "ffi-tests/ocaml/fibers.ml", tmp_path, OCAML_5), cwd=tmp_path)


def test_the_ocaml_stubs_export_only_names_of_their_own():
    archive = f"{ocaml_variables()['OCAMLPATH']}/tenon/libtenon_stubs.a"
    names = run("nm", "--extern-only", "--defined-only", "--just-symbols", archive).split()
    assert {name.split("_")[1] if name.startswith("ml_") else name for name in names} == {"tn", "tenon"}


def test_the_ocaml_toplevel_prints_tensors():
    phrases = '#use "topfind";;\n#require "tenon.top";;\nTenon.Nx.(ones float32 [|2|]);;\n'
    assert "[1., 1.]" in run("ocaml", "-noinit", stdin=phrases, **ocaml_variables())


@pytest.mark.parametrize("language", EXAMPLES)
def test_the_example_learns_and_refuses_an_older_library(language, tmp_path):
    program = EXAMPLES[language](shutil.copytree(ROOT / "examples" / language, tmp_path / "circle"), "circle")
    assert float(run(program).removeprefix("accuracy ")) > 0.97

    (tmp_path / "old.c").write_text("unsigned tn_abi_version(void) { return 0; }")
    run("cc", "-shared", "-fPIC", tmp_path / "old.c", "-o", tmp_path / "old.so")
    with pytest.raises(AssertionError, match="needs version 1 of Tenon's ABI, but the library has version 0"):
        run(program, LD_PRELOAD=str(tmp_path / "old.so"))


@pytest.mark.parametrize("language", EXAMPLES)
def test_the_transformer_learns_and_resumes_where_it_stopped(language, tmp_path):
    program = EXAMPLES[language](shutil.copytree(ROOT / "examples" / language, tmp_path / "example"), "transformer")
    train = lambda name, epochs: run(program, tmp_path / name, epochs, MODELS / "affine.onnx").splitlines()
    *straight, exported = train("straight.safetensors", 20)
    losses = [float(line.split()[-1]) for line in straight]
    assert losses[0] > 1.5 and losses[-1] < 0.05
    assert "[[19., 32.]]" in exported

    resumed = train("resumed.safetensors", 3)[:-1] + train("resumed.safetensors", 6)[:-1]
    assert [float(line.split()[-1]) for line in resumed] == pytest.approx(losses[:6], rel=1e-3)


@pytest.mark.parametrize("name", ["circle.cpp", "Circle.hs", "circle.ml"])
def test_each_binding_trains_on_the_stand_in_for_a_gpu(name, tmp_path):
    program = build(ROOT / "ffi-tests/gpu" / name, tmp_path)
    accuracy, trips = run("sh", "-c", '. "$0" && exec "$1"', ENVIRONMENT, program).split()
    assert float(accuracy) > 0.9 and trips == "0"


def test_haddock_has_no_dead_references_and_no_words_of_c(tmp_path):
    report = run_cabal(tmp_path, "haddock", "lib:tenon")
    assert "is out of scope" not in report and "is ambiguous" not in report
    pages = {page.stem: page.read_text() for page in (ROOT / "build/haskell").glob("**/doc/html/tenon/Tenon*.html")}
    assert "Linear algebra</h" in pages["Tenon"] and "Linear algebra</h" in pages["Tenon-Raw"]
    assert WORDS_OF_C.findall("".join(pages.values())) == []


def test_odoc_has_no_dead_references_and_no_words_of_c():
    folder = ROOT / "build/odoc"
    run("dune", "build", "--root", ROOT / "bindings/ocaml", "--build-dir", folder, "@doc", prefix=installed())
    pages = {
        str(page.parent).split("/tenon/")[-1]: page.read_text() for page in folder.glob("**/_html/tenon/**/*.html")
    }
    assert "Linear algebra</h" in pages["Tenon/Raw"]
    assert WORDS_OF_C.findall("".join(pages.values())) == []
