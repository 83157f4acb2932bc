"""Calls to the functions that are not operators, with arguments chosen by their C types."""

import ctypes

import torch
from raw import Handle, api
from raw.library import ROOT
from raw.models import Model
from raw.objects import Layer, Loader, Object, Optimizer, TensorMap

from .values import FLOATS, INTEGERS, TEXTS, bad_handles

# Every list has this many items, and every buffer room for whatever sizes made of them can be allocated.
ITEMS = 3
ROOM = 1 << 24
LENGTHS = [0, 1, 2, ITEMS, ITEMS, -1, -2, 2**31, 2**40, 2**63 - 1, -(2**63)]
# These run on state that a call may have spoiled for the next one.
CLEAN_UP = {
    "tn_set_memory_limit": (api.tn_set_memory_limit, 1 << 30),
    "tn_set_num_threads": (api.tn_set_num_threads, 1),
}


@ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)
def identity(_, inputs, count, result):
    return api["tn_tensor_list_new"](ctypes.c_void_p(inputs), ctypes.c_int64(count), ctypes.c_void_p(result))


def borrowed(function, *arguments):
    """A handle that the open scope releases."""
    made = ctypes.c_void_p()
    function(*arguments, ctypes.byref(made))
    return made.value


def live_handles(random):
    """For each kind of handle, a function that makes one."""
    retained = lambda held: borrowed(
        getattr(api, f"tn_{held.KIND if isinstance(held, Object) else 'tensor'}_retain"), held
    )
    layer = lambda: random.choice([Layer.of("linear", 3, 2, True, None), Layer.of("lstm_cell", 3, 2, True, None)])

    def tensor():
        sizes, dtype = (
            random.choice([[], [0], [2, 3], [2, 3]]),
            random.choice([torch.float32, torch.float64, torch.int8]),
        )
        return Handle.of(torch.ones(sizes, dtype=dtype), dtype.is_floating_point and random.random() < 0.7)

    def loader():
        made = Loader(api.tn_loader_of_tensors, [Handle.of(torch.ones(5, 2))], 2, True, 0, False)
        made.prefetch(random.choice([0, 2]))
        return made

    return {
        "tn_loader": lambda: retained(loader()),
        "tn_tensor": lambda: retained(tensor()),
        "tn_tensor_list": lambda: borrowed(api.tn_tensor_list_new, None, 0),
        "tn_tensor_map": lambda: retained(random.choice([layer().parameters(), TensorMap.of({"x": tensor()})])),
        "tn_generator": lambda: borrowed(api.tn_generator_new, 1),
        "tn_function": lambda: borrowed(api.tn_function_new, identity, None, None),
        "tn_layer": lambda: retained(layer()),
        "tn_model": lambda: retained(Model(ROOT / "ffi-tests/models/affine.onnx")),
        "tn_optimizer": lambda: retained(Optimizer.of("sgd", layer().parameters(), 0.1, 0.9, 0, False)),
    }


def arguments_for(parameters, random, forged, room):
    makers = live_handles(random)
    is_careful = lambda: random.random() > 1.5 / (len(parameters) + 1)
    integer = lambda: random.choice([1, 2] if is_careful() else INTEGERS)
    text = lambda: random.choice([b"", b"x", b"relu", b"npy", b"nothing", b"x.npz"] if is_careful() else TEXTS)

    def handle(kind):
        return makers[kind]() if kind in makers and is_careful() else random.choice(forged)._as_parameter_.value

    def argument(kind, before):
        if kind.startswith("*") and not is_careful() and random.random() < 0.5:
            return None
        if kind in ("i64", "usize") and before.startswith("*") and before != "*constc_char":
            return random.choice(LENGTHS[: 4 if is_careful() or kind == "usize" else None])
        if kind.removeprefix("*const") in (*makers, "tn_context"):
            items = [handle(kind.removeprefix("*const")) for _ in range(ITEMS)]
            return (ctypes.c_void_p * ITEMS)(*items) if kind.startswith("*") else items[0]
        return {
            "i64": integer,
            "u64": integer,
            "u32": integer,
            "tn_dtype": integer,
            "tn_device": lambda: integer() - 1,
            "f64": lambda: 0.5 if is_careful() else random.choice(FLOATS),
            "bool": lambda: random.random() < 0.5,
            "*consti64": lambda: (ctypes.c_int64 * ITEMS)(*(integer() for _ in range(ITEMS))),
            "*constc_char": text,
            "*const*constc_char": lambda: (ctypes.c_char_p * ITEMS)(*(text() for _ in range(ITEMS))),
            "*const*mutc_void": lambda: (ctypes.c_void_p * ITEMS)(*[ctypes.addressof(room)] * ITEMS),
            "*consttn_options": lambda: (ctypes.c_int32 * 4)(*([6, 0, 0, 1] if is_careful() else [integer()] * 4)),
            "*constusize": lambda: (ctypes.c_size_t * ITEMS)(24, 4, 0),
            "tn_callback": lambda: random.choice([identity, None]),
            "tn_line_callback": lambda: None,
            "tn_deleter": lambda: None,
        }.get(kind, lambda: room)()

    kinds = [kind for _, kind in parameters]
    return [argument(kind, before) for kind, before in zip(kinds, ["", *kinds], strict=False)]


def call(name, arguments):
    getattr(api, name)(*arguments)
    if name == "tn_tensor_to_dlpack":
        # An export is no handle until it is imported again, and then the open scope releases it.
        borrowed(api.tn_tensor_from_dlpack, ctypes.c_void_p.from_buffer(arguments[-1]))


def attempts(entry, random, rounds):
    """Yields a description and a function for each call."""
    forged, room = bad_handles(), ctypes.create_string_buffer(ROOM)
    name, parameters = entry["name"], entry["parameters"]
    for _ in range(20 * rounds * len(parameters) or 1):
        api.tn_scope_begin()
        ctypes.memset(room, 0, 256)
        arguments = arguments_for(parameters, random, forged, room)
        shown = ["room" if x is room else list(x) if isinstance(x, ctypes.Array) else x for x in arguments]
        yield f"{name}{shown}", lambda arguments=arguments: call(name, arguments)
        for function, value in [CLEAN_UP[name]] if name in CLEAN_UP else []:
            function(value)
        api["tn_trace_stop"]()
        while api["tn_scope_end"]() == 0:
            pass
