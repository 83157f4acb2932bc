"""Every function of OCaml's Nx, in one program that is written from the table in nx_cases.py."""

import re

import numpy as np
import pytest
from nx_cases import CASES, INPUTS, TEXTS
from raw.library import ROOT
from toolchains import build, run

DTYPES = {"float64": "Float64", "int32": "Int32", "uint8": "UInt8", "complex128": "Complex64"}
# These run no operator of their own.
UNTRACED = {"raw", "of_raw", "dtype", "shape", "dims", "ndim", "numel", "strides", "stride", "pp", "data", "item"}
UNTRACED |= {"set_item", "to_array", "of_bigarray", "to_bigarray", "grad", "grads", "value_and_grad", "value_and_grads"}
UNTRACED |= {"jit", "jits", "compile", "vmap", "vmaps", "realize"}
UNTRACED |= {"size", "dim", "itemsize", "nbytes", "offset", "is_c_contiguous"}
UNTRACED |= {"map", "iter", "fold", "map_item", "iter_item", "fold_item"}
TEXT = re.compile("pp|print|.*to_string")
FUNCTIONS = re.findall(r"^val (\w+)", (ROOT / "bindings/ocaml/lib/nx.mli").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nx")
    np.savez(folder / "inputs.npz", **INPUTS)
    read = 'let {0} = Nx.of_raw {1} (Tensor_map.get ~name:"{0}" inputs)'
    lines = [
        'open Tenon\nopen Nx\nlet inputs = Raw.load "inputs.npz" and outputs = Tensor_map.create ()',
        "let keep name body = Tensor_map.set ~name outputs (raw (body ()))",
        *(read.format(name, DTYPES[value.dtype.name]) for name, value in INPUTS.items()),
        'let () = Trace.run ~path:"trace.txt" `Tree @@ fun () ->',
        *(f'keep "{number}" (fun () -> {expression});' for number, expression in enumerate(CASES)),
        *(f"{statement};" for statement in TEXTS),
        'Raw.save ~path:"outputs.npz" outputs',
    ]
    (folder / "main.ml").write_text("\n".join(lines))
    (folder / "printed.txt").write_text(run(build(folder / "main.ml", folder), cwd=folder))
    return folder


@pytest.mark.parametrize(("number", "expression"), list(enumerate(CASES)))
def test_values(folder, number, expression):
    found, expected = np.load(folder / "outputs.npz")[str(number)], CASES[expression]
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(found, expected, rtol=1e4 * np.finfo(np.float64).eps, atol=1e-12)
    else:
        np.testing.assert_array_equal(found, expected)


def test_every_function_has_a_case():
    used = re.findall(r"\w+", " ".join([*CASES, *TEXTS]))
    assert set(FUNCTIONS) - set(used) == {"raw", "of_raw"}


def test_texts(folder):
    assert (folder / "printed.txt").read_text() == "".join(f"{text}\n" for text in TEXTS.values())


def test_each_call_shows_under_its_name(folder):
    contexts = {line.strip() for line in (folder / "trace.txt").read_text().splitlines()}
    assert {name.rstrip("_") for name in set(FUNCTIONS) - UNTRACED if not TEXT.match(name)} - contexts == set()
