"""Maps, lists, layers and optimizers."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .library import api, result_of
from .operators import as_handles, decode, options
from .tensors import Handle, handles, int64s


def c_arguments(arguments: Sequence[Any]) -> list[Any]:
    """Text as UTF-8, a dtype as options, and a list as a pointer and a length."""
    encoded: list[Any] = []
    for argument in arguments:
        if isinstance(argument, list):
            if argument and isinstance(argument[0], str):
                encoded += [(ctypes.c_char_p * len(argument))(*(text.encode() for text in argument)), len(argument)]
            else:
                encoded += [
                    int64s(argument) if argument and isinstance(argument[0], int) else handles(argument),
                    len(argument),
                ]
        elif isinstance(argument, torch.dtype):
            encoded.append(options(argument, Handle.home))
        else:
            encoded.append(argument.encode() if isinstance(argument, str) else argument)
    return encoded


class Object:
    """Owns a handle of the kind `KIND`. `layer.set_training(False)` calls `tn_layer_set_training`."""

    KIND = ""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self._as_parameter_, self.release = ctypes.c_void_p(), getattr(api, f"tn_{self.KIND}_release")
        function(*c_arguments(arguments), ctypes.byref(self._as_parameter_))

    def __del__(self) -> None:
        self.release(self)

    def __getattr__(self, name: str) -> Any:
        function = getattr(api, f"tn_{self.KIND}_{name}")
        return lambda *arguments: function(self, *c_arguments(arguments))


class TensorMap(Object):
    KIND = "tensor_map"

    @staticmethod
    def of(tensors: Mapping[str, Any]) -> "TensorMap":
        made = TensorMap(api.tn_tensor_map_new)
        for name, tensor in tensors.items():
            made.set(name, as_handles(tensor))
        return made

    def handles(self) -> dict[str, Handle]:
        names = [result_of(self.name, index, ctype=ctypes.c_char_p) for index in range(result_of(self.size))]
        return {name.decode(): Handle.made_by(self.get, name) for name in names}

    def torch(self) -> dict[str, torch.Tensor]:
        return {name: handle.torch() for name, handle in self.handles().items()}


class Layer(Object):
    KIND = "layer"

    @staticmethod
    def of(kind: str, *arguments: Any) -> "Layer":
        return Layer(getattr(api, f"tn_layer_{kind}"), *arguments)

    def __call__(self, *inputs: Any) -> Any:
        outputs = decode("Tensors", result_of(self.apply, as_handles(inputs), ctype=ctypes.c_void_p))
        return outputs[0] if len(outputs) == 1 else outputs

    def parameters(self) -> TensorMap:
        return TensorMap(api.tn_layer_parameters, self)

    def __str__(self) -> str:
        text = ctypes.create_string_buffer(result_of(self.to_string, None, 0) + 1)
        result_of(self.to_string, text, len(text))
        return text.value.decode()


class Optimizer(Object):
    KIND = "optimizer"

    @staticmethod
    def of(kind: str, parameters: TensorMap, *arguments: Any) -> "Optimizer":
        return Optimizer(getattr(api, f"tn_optimizer_{kind}"), parameters, *arguments)


class Loader(Object):
    KIND = "loader"

    def epoch(self, number: int) -> list[list[Handle]]:
        self.start(number)
        return list(iter(lambda: list(decode("Tensors", result_of(self.next, ctype=ctypes.c_void_p))), []))
