"""Records the operator calls that PyTorch's `op_db` makes, and caches them by overload name."""

import collections
import contextlib
import fcntl
import functools
import hashlib
import multiprocessing
import os
import pickle
import random
import shutil
import warnings
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

# These families of `op_db` only repeat calls that the others make.
UNRELATED = ("masked.", "sparse.", "signal.", "torch.ops.", "jiterator")
FOREIGN_DTYPES = {torch.complex32} | {d for d in vars(torch).values() if "float8" in str(d)[:14]}


class Frozen(NamedTuple):
    """A tensor as bytes, which pickles a hundred times faster than the tensor does."""

    dtype: torch.dtype
    sizes: tuple
    strides: tuple
    offset: int
    data: bytes

    @staticmethod
    def of(tensor):
        tensor = tensor.detach().resolve_conj().resolve_neg()
        data = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).numpy().tobytes()
        return Frozen(tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), data)

    def thaw(self):
        if not self.data:
            return torch.empty(self.sizes, dtype=self.dtype)
        flat = torch.frombuffer(bytearray(self.data), dtype=torch.uint8).view(self.dtype)
        return flat.as_strided(self.sizes, self.strides, self.offset).detach()


class Recorder(TorchDispatchMode):
    def __init__(self, ignored):
        super().__init__()
        self.calls = collections.defaultdict(dict)
        self.only_failures = False
        self.ignored = ignored

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        frozen = self.freeze(func, args, kwargs)
        try:
            result = func(*args, **kwargs)
        except Exception:
            if frozen:
                self.calls[func.__name__][frozen] = self.only_failures
            raise
        if frozen and not self.only_failures:
            self.calls[func.__name__].setdefault(frozen, False)
        return result

    def freeze(self, func, args, kwargs):
        if func.namespace != "aten" or func.__name__ in self.ignored:
            return None
        for leaf in tree_leaves((args, kwargs)):
            if isinstance(leaf, torch.Generator | torch.UntypedStorage):
                return None
            if isinstance(leaf, torch.Tensor) and (
                leaf.layout != torch.strided or not leaf.is_cpu or leaf.dtype in FOREIGN_DTYPES
            ):
                return None
        frozen = tree_map(lambda x: Frozen.of(x) if isinstance(x, torch.Tensor) else x, (args, kwargs))
        return pickle.dumps(frozen)


def invoke(info, sample):
    return info.op(sample.input, *sample.args, **sample.kwargs)


def record_whole_calls(recorder, info):
    """Inference mode shows each call whole, before a composite is taken apart."""
    for dtype in sorted(info.supported_dtypes("cpu") - FOREIGN_DTYPES, key=str):
        for sample in info.sample_inputs("cpu", dtype):
            with contextlib.suppress(Exception), torch.inference_mode(), recorder:
                invoke(info, sample)
    recorder.only_failures = True
    for error in list(info.error_inputs("cpu") or []) if info.error_inputs_func else []:
        with contextlib.suppress(Exception), torch.inference_mode(), recorder:
            invoke(info, error.sample_input)
    recorder.only_failures = False


def record_inner_calls(recorder, info):
    """With autograd on, composites show their parts and gradients their `*_backward` operators."""
    for dtype in (torch.float32, torch.float64):
        if not info.supports_autograd or dtype not in info.supported_dtypes("cpu"):
            continue
        for sample in info.sample_inputs("cpu", dtype, requires_grad=True):
            with contextlib.suppress(Exception), recorder:
                for result in tree_leaves(invoke(info, sample)):
                    if isinstance(result, torch.Tensor) and result.requires_grad:
                        result.backward(torch.randn_like(result), retain_graph=True)


def record_entry(how, ignored, index):
    recorder = Recorder(ignored)
    how(recorder, related_entries()[index])
    return dict(recorder.calls)


@functools.cache
def related_entries():
    from torch.testing._internal.common_methods_invocations import op_db

    return [info for info in op_db if not info.name.startswith(UNRELATED)]


def record(folder):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    by_overload, indices = collections.defaultdict(dict), range(len(related_entries()))
    with multiprocessing.get_context("fork").Pool() as pool:
        for how in (record_whole_calls, record_inner_calls):
            for recorded in pool.imap(functools.partial(record_entry, how, set(by_overload)), indices):
                for name, calls in recorded.items():
                    by_overload[name] |= calls
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for name, calls in by_overload.items():
        (partial / name).write_bytes(pickle.dumps(list(calls.items())))
    partial.rename(folder)


def cache_folder():
    """The recordings of this PyTorch, made on first use."""
    root = Path(os.environ.get("TENON_CACHE", Path(__file__).parents[2] / ".cache"))
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    folder = root / f"samples-{torch.__version__.replace('.', '_')}-{recipe}"
    root.mkdir(parents=True, exist_ok=True)
    # Of the runs that start side by side, one records and the others wait.
    with open(root / "samples.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print("Recording PyTorch's operator samples; this happens once.", flush=True)
            record(folder)
    return folder


def recorded_calls(path, most=None):
    """Yields (args, kwargs, comes from `error_inputs`) for one overload's file: the errors, and `most` of the rest."""
    calls = pickle.loads(path.read_bytes())
    chosen = set(random.Random(0).sample(range(len(calls)), min(len(calls), most or len(calls))))
    for frozen, is_error in (call for index, call in enumerate(calls) if call[1] or index in chosen):
        args, kwargs = tree_map(
            lambda x: x.thaw() if isinstance(x, Frozen) else x,
            pickle.loads(frozen),
            is_leaf=lambda x: isinstance(x, Frozen),
        )
        yield args, kwargs, is_error
