"""Programs and files from each release, which every later one must run and open."""

import pytest
from raw.library import ROOT
from toolchains import build, run

FIRST = ROOT / "ffi-tests/released/0.1"
SECOND = ROOT / "ffi-tests/released/0.2"


@pytest.mark.parametrize("name", ["program.cpp", "Program.hs", "program.ml"])
def test_a_program_of_release_0_1_reads_its_array(name, tmp_path):
    assert run(build(FIRST / name, tmp_path), FIRST / "table.npy") == "10\n"


@pytest.mark.parametrize("name", ["run.safetensors", "run.npz"])
def test_a_run_saved_by_release_0_1_resumes(name, tmp_path):
    assert run(build(FIRST / "program.c", tmp_path), FIRST / name) == (FIRST / "loss.txt").read_text()


@pytest.mark.parametrize("name", ["program.cpp", "Program.hs", "program.ml"])
def test_a_program_of_release_0_2_reads_its_quantized_table(name, tmp_path):
    assert run(build(SECOND / name, tmp_path), SECOND / "table.gguf") == "q8_0 254\n"


@pytest.mark.parametrize("name", ["run.safetensors", "run.gguf"])
def test_a_run_saved_by_release_0_2_resumes(name, tmp_path):
    assert run(build(SECOND / "program.c", tmp_path), SECOND / name) == (SECOND / "loss.txt").read_text()
