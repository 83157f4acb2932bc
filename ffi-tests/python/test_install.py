"""Each way to get the library gives a C and a C++ program that run."""

import re
import shutil
import tarfile

import numpy as np
import pytest
from raw.library import ROOT
from toolchains import native, run

PROJECT = """cmake_minimum_required(VERSION 3.21)
project(user C CXX)
# The targets must raise this.
set(CMAKE_CXX_STANDARD 11)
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
    # Building the library again would replace its links under the tests that run beside these.
    run("make", "-C", ROOT, "--old-file", "library", "dist")
    with tarfile.open(next((ROOT / "build").glob("tenon-linux-*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / "tenon"


def test_the_layout(unpacked):
    library = unpacked / "lib/libtenon.so"
    assert library.readlink().name == "libtenon.so.1" and (unpacked / "lib/libtenon.a").is_file()
    assert library.stat().st_size < 30e6


@pytest.mark.parametrize("file", ["lib/libtenon.so", "bin/tenon"])
def test_it_needs_only_the_c_runtime_of_glibc_2_28(unpacked, file):
    versions = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", unpacked / file))
    assert 0 < max(map(int, versions)) <= 28
    dynamic = run("readelf", "--dynamic", unpacked / file)
    needed = set(re.findall(r"NEEDED.*\[(\w+)", dynamic))
    assert "libc" in needed and needed <= {"ld", "libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libtenon"}
    assert re.findall(r"PATH.*\[(.*)]", dynamic) == ([] if "lib/" in file else ["$ORIGIN/../lib"])


def test_the_command_runs_an_exported_model(unpacked, tmp_path):
    shutil.copy(ROOT / "ffi-tests/models/affine.onnx", tmp_path)
    np.save(tmp_path / "x.npy", np.ones((1, 3), np.float32))
    run(unpacked / "bin/tenon", "run", "affine.onnx", "x.npy", "--output", "out.npz", cwd=tmp_path)
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [[19, 32]]


def test_the_command_finds_the_library_beside_it(unpacked):
    command = unpacked / "bin/tenon"
    assert "x: f32[batch,3]" in run(command, "info", ROOT / "ffi-tests/models/affine.onnx")
    assert f"{unpacked}/bin/../lib/libtenon.so.1" in run("ldd", command)
    assert run(command, "--version") == "tenon " + run("pkg-config", "--modversion", "tenon", prefix=unpacked)


@pytest.mark.parametrize("target", ["tenon::tenon", "tenon::static"])
def test_find_package(unpacked, tmp_path, target):
    build_and_run(tmp_path, "find_package(tenon 0.1 REQUIRED)", target=target, prefix=unpacked)


def build_c_only(folder, source, *lines, prefix):
    (folder / "main.c").write_text(source)
    head = ["cmake_minimum_required(VERSION 3.21)", "project(user C)", "find_package(tenon REQUIRED)"]
    (folder / "CMakeLists.txt").write_text("\n".join([*head, "add_executable(main main.c)", *lines]))
    run("cmake", "-S", folder, "-B", folder / "build", prefix=prefix)
    run("cmake", "--build", folder / "build")
    return folder / "build/main"


VERSION = "#include <tenon.h>\nint main(void) { return tn_abi_version() != 1; }"
SHARED = "target_link_libraries(main tenon::tenon)"
# The compiler's own functions, which cargo's archive has, do not set errno.
ERRNO = """#include <errno.h>
#include <math.h>
#include <tenon.h>
int main(void) {
    volatile double bad = -1, zero = 0;
    int sqrt_tells = (errno = 0, isnan(sqrt(bad))) && errno == EDOM;
    int fmod_tells = (errno = 0, isnan(fmod(bad, zero))) && errno == EDOM;
    return !(tn_abi_version() == 1 && sqrt_tells && fmod_tells);
}"""


def test_the_static_library_defines_only_its_own_names(unpacked, tmp_path):
    names = run("nm", "--extern-only", "--defined-only", "--just-symbols", unpacked / "lib/libtenon.a").split()
    assert "tn_load" in names and [name for name in names if not name.startswith("tn_")] == []
    run(build_c_only(tmp_path, ERRNO, "target_link_libraries(main tenon::static)", prefix=unpacked))


def test_the_library_is_installed_with_a_users_program(unpacked, tmp_path):
    installing = "install(TARGETS main)", "install(IMPORTED_RUNTIME_ARTIFACTS tenon::tenon DESTINATION lib)"
    build_c_only(tmp_path, VERSION, SHARED, *installing, prefix=unpacked)
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "bundle")
    run(tmp_path / "bundle/bin/main", LD_LIBRARY_PATH=str(tmp_path / "bundle/lib"))


def test_a_c_program_beside_a_cpp_project(unpacked, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/CMakeLists.txt").write_text("project(other CXX)")
    run(build_c_only(tmp_path, VERSION, SHARED, "add_subdirectory(other)", prefix=unpacked))


def test_the_package_is_found_through_a_link_to_its_lib(unpacked, tmp_path):
    (tmp_path / "lib").symlink_to(unpacked / "lib")
    run(build_c_only(tmp_path, VERSION, SHARED, prefix=tmp_path))


def test_the_packages_lib_may_be_a_link_to_another_disk(unpacked, tmp_path):
    prefix = shutil.copytree(unpacked, tmp_path / "prefix", symlinks=True)
    (prefix / "lib").symlink_to((prefix / "lib").rename(tmp_path / "disk"))
    run(build_c_only(tmp_path, VERSION, SHARED, prefix=prefix))


def test_pkg_config(unpacked, tmp_path):
    assert run(native(ROOT / "examples/cpp/circle.cpp", tmp_path, prefix=unpacked)).startswith("accuracy")


def test_add_subdirectory(tmp_path):
    build_and_run(tmp_path, f'add_subdirectory("{ROOT}" tenon)', f"-DTENON_CARGO_TARGET_DIR={ROOT}/target")
    assert not (tmp_path / "build/tenon/command").exists()


@pytest.mark.long
def test_fetch_content_from_git(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    declaration = f'FetchContent_Declare(tenon GIT_REPOSITORY "file://{ROOT}" GIT_TAG {commit})'
    build_and_run(tmp_path, f"include(FetchContent)\n{declaration}\nFetchContent_MakeAvailable(tenon)")
