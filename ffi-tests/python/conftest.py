import subprocess

import pytest
from raw.library import GENERATED, PATH, ROOT, api


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """Compiles C files against the library under test, and gives the program's path."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "libtenon.so.1").symlink_to(PATH)

    def build(*sources, flags=()):
        program = folder / sources[0].stem
        warnings = ["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror"]
        linking = [PATH, "-lm", f"-Wl,-rpath,{folder}", *flags]
        subprocess.run(["cc", *warnings, f"-I{GENERATED / 'include'}", *sources, *linking, "-o", program], check=True)
        return program

    return build


@pytest.fixture(scope="session")
def example(compile_c):
    """`example("embed.c", "wordpiece.c")`."""
    return lambda *names, flags=(): compile_c(*(ROOT / "examples" / name for name in names), flags=flags)


@pytest.fixture
def threads():
    """`threads(3)` sets the thread count until the test ends."""
    before = api.tn_num_threads()
    yield api.tn_set_num_threads
    api.tn_set_num_threads(before)
