"""Each way to get the library gives a C and a C++ program that run."""

import shutil
import tarfile

import pytest
from raw.library import ROOT
from toolchains import native, run

PROJECT = """cmake_minimum_required(VERSION 3.21)
project(user C CXX)
set(CMAKE_CXX_STANDARD 17)
{}
add_executable(curve curve.c)
add_executable(circle circle.cpp)
target_link_libraries(curve {target} m)
target_link_libraries(circle {target})
"""


def build_and_run(folder, finding, *options, target="tenon::tenon", prefix="/nowhere"):
    for name in "curve.c", "check.h", "cpp/circle.cpp":
        shutil.copy(ROOT / "examples" / name, folder)
    (folder / "CMakeLists.txt").write_text(PROJECT.format(finding, target=target))
    run("cmake", "-S", folder, "-B", folder / "build", *options, prefix=prefix)
    run("cmake", "--build", folder / "build", "--parallel", "2")
    assert run(folder / "build/curve") and run(folder / "build/circle").startswith("accuracy")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The tarball, somewhere else than where it was made."""
    folder = tmp_path_factory.mktemp("tarball")
    run("make", "-C", ROOT, "dist")
    with tarfile.open(next((ROOT / "build").glob("tenon-*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / "tenon"


def test_the_layout(unpacked):
    library = unpacked / "lib/libtenon.so"
    assert library.readlink().name == "libtenon.so.1" and (unpacked / "lib/libtenon.a").is_file()
    assert library.stat().st_size < 30e6


@pytest.mark.parametrize("target", ["tenon::tenon", "tenon::static"])
def test_find_package(unpacked, tmp_path, target):
    build_and_run(tmp_path, "find_package(tenon 0.1 REQUIRED)", target=target, prefix=unpacked)


def test_pkg_config(unpacked, tmp_path):
    assert run(native(ROOT / "examples/cpp/circle.cpp", tmp_path, prefix=unpacked)).startswith("accuracy")


def test_add_subdirectory(tmp_path):
    build_and_run(tmp_path, f'add_subdirectory("{ROOT}" tenon)', f"-DTENON_CARGO_TARGET_DIR={ROOT}/target")


@pytest.mark.long
def test_fetch_content_from_git(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    declaration = f'FetchContent_Declare(tenon GIT_REPOSITORY "file://{ROOT}" GIT_TAG {commit})'
    build_and_run(tmp_path, f"include(FetchContent)\n{declaration}\nFetchContent_MakeAvailable(tenon)")
