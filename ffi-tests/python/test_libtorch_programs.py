"""Programs that are built against libtorch and against <tenon/torch.hpp>, and must print the same."""

import re
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from raw.library import ROOT
from safetensors.numpy import load_file
from toolchains import libtorch_flags, native, run

PROGRAMS = ROOT / "ffi-tests/libtorch"
NUMBER = re.compile(r"(?<= )-?\d+(?:\.\d+)?(?:e[-+]\d+)?(?=\s)")


def write_digits(folder):
    """Noise with a bright row that tells the label, as MNIST's files. libtorch insists on their counts."""
    random = np.random.default_rng(0)
    for stem, count in ("train", 60000), ("t10k", 10000):
        labels = random.integers(10, size=count, dtype=np.uint8)
        images = random.integers(60, size=(count, 28, 28), dtype=np.uint8)
        images[np.arange(count), 4 + 2 * labels] = 255
        for kind, array in ("images-idx3", images), ("labels-idx1", labels):
            head = struct.pack(f">{1 + array.ndim}i", 0x800 + array.ndim, *array.shape)
            (folder / f"{stem}-{kind}-ubyte").write_bytes(head + array.tobytes())


def through_libtorch(source, folder):
    run("c++", source, *libtorch_flags(), "-o", folder / "program")
    return run(folder / "program", cwd=folder)


def through_tenon(source, folder):
    (folder / source.name).write_text(source.read_text().replace("<torch/torch.h>", "<tenon/torch.hpp>"))
    return run(native(folder / source.name, folder, [f"-I{PROGRAMS}", "-Wpedantic", "-pthread"]), cwd=folder)


@pytest.mark.parametrize("source", sorted(PROGRAMS.glob("*.cpp")), ids=lambda path: path.stem)
def test_only_the_include_changes(source, tmp_path):
    folders = [tmp_path / "libtorch", tmp_path / "tenon"]
    for folder in folders:
        folder.mkdir()
        if "MNIST" in source.read_text():
            write_digits(folder)
    with ThreadPoolExecutor() as pool:
        theirs = pool.submit(through_libtorch, source, folders[0])
        ours = through_tenon(source, folders[1])

    for found, expected in zip(ours.splitlines(True), theirs.result().splitlines(True), strict=True):
        assert NUMBER.sub("#", found) == NUMBER.sub("#", expected)
        numbers = [[float(number) for number in NUMBER.findall(line)] for line in (found, expected)]
        np.testing.assert_allclose(*numbers, rtol=1e-4, atol=1e-5, err_msg=expected)
    assert sorted(path.name for path in folders[1].glob("*.pt")) == sorted(
        path.name for path in folders[0].glob("*.pt")
    )
    assert all(load_file(path) for path in folders[1].glob("*.pt"))
