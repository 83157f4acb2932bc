"""Loads the library and the list of what it exports."""

import ctypes
import enum
import json
import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
PATH = Path(os.environ.get("TENON_LIB", ROOT / "target/release/libtenon.so")).resolve()
GENERATED = Path(os.environ.get("TENON_GENERATED", ROOT))
EXPORTS = json.loads((GENERATED / "bindings/operators.json").read_text())
api = ctypes.CDLL(str(PATH))

NUMBERS: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "f64": ctypes.c_double,
    "i64": ctypes.c_int64,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "usize": ctypes.c_size_t,
    **dict.fromkeys(["i32", "tn_device", "tn_dtype", "tn_status"], ctypes.c_int32),
}


class Status(enum.IntEnum):
    OK = 0
    ARGUMENT = 1
    HANDLE = 2
    SHAPE = 3
    DTYPE = 4
    INDEX = 5
    NUMERIC = 6
    AUTOGRAD = 7
    MEMORY = 8
    IO = 9
    FORMAT = 10
    DEVICE = 11
    LIMIT = 12
    CALLBACK = 13
    INTERNAL = 99


class TenonError(Exception):
    """A failed call. Its text is the status's name and the message: `SHAPE: matmul: cannot multiply ...`."""

    def __init__(self, status: int) -> None:
        self.status = Status(status)
        super().__init__(f"{self.status.name}: {api.tn_last_error_message().decode()}")


def check(status: int, *_: object) -> Any:
    if status:
        raise TenonError(status)


def result_of(function: Any, *arguments: object, ctype: Any = ctypes.c_int64) -> Any:
    """What `function` writes through its last pointer."""
    result = ctype()
    function(*arguments, ctypes.byref(result))
    return result.value


for entry in EXPORTS["functions"]:
    function = getattr(api, entry["name"])
    function.argtypes = [NUMBERS.get(kind, ctypes.c_void_p) for _, kind in entry["parameters"]]
    function.restype = NUMBERS.get(entry["returns"], ctypes.c_char_p)
    if entry["returns"] == "tn_status":
        function.errcheck = check
