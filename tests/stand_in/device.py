"""A stand-in for a GPU, whose tensors hold CPU values and keep a GPU's rules.

Importing this registers the device for good, so its tests run in a process of their own.
"""

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "standin"
_setup_privateuseone_for_python_backend(NAME)
getattr(torch, NAME).get_amp_supported_dtype = lambda: [torch.bfloat16]
DEVICE, CPU = torch.device(NAME, 0), torch.device("cpu")
aten = torch.ops.aten
COPIES = {aten._to_copy, aten.copy_}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# The host waits for these, since it needs a value, a size or an error code from the device.
WAITING = {
    aten._local_scalar_dense,
    aten.nonzero,
    aten.equal,
    aten.masked_select,
    aten._linalg_eigh,
    aten._linalg_check_errors,
}
waits, _generators = [], {}


class Generator(torch.Generator):
    """Like CUDA's, it draws other numbers than the CPU's, and has a state of another size."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls) if torch.device(device).type == NAME else _Host(device)

    def __init__(self, device):
        # Operations are handed a new Python object for the same generator.
        _generators[self._cdata] = self

    device = DEVICE

    def manual_seed(self, seed):
        return super().manual_seed(seed ^ 1)

    def get_state(self):
        return super().get_state().repeat(2)

    def set_state(self, state):
        return super().set_state(state.view(2, len(super().get_state()))[0].clone())


_Host, torch.Generator = torch.Generator, Generator


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        self.values = values
        return self

    def __repr__(self):
        return f"OnDevice({self.values!r})"

    def __tensor_flatten__(self):
        return ["values"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return OnDevice(parts["values"])

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self, *, force=False):
        if not force:
            raise TypeError(f"can't convert a {NAME} tensor to numpy. Use Tensor.cpu() first.")
        return self.detach().cpu().numpy()

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), keywords=None):
        return _run(operation, *arguments, **keywords or {})


def _run(operation, *arguments, **keywords):
    kind, given = operation.overloadpacket, tree_leaves((arguments, keywords))
    _refuse_the_host(operation, arguments[:1] + arguments[2:] if kind in INDEXING else given)
    target = arguments[0].device if kind is aten.copy_ else keywords.get("device") or DEVICE
    masked = kind is aten.index and any(getattr(i, "dtype", 0) == torch.bool for i in arguments[1])
    if kind in WAITING or masked or target == CPU:
        waits.append(kind.__name__)
    if kind is aten._conj:  # A wrapper cannot carry the flag of a lazy conjugate.
        return OnDevice(arguments[0].values.conj_physical())
    inner, inner_keywords = tree_map(_on_the_host, (arguments, keywords))
    result = operation(*inner, **inner_keywords)
    if target == CPU:
        return result
    result = tree_map(lambda x: OnDevice(x) if isinstance(x, torch.Tensor) else x, result)
    if result is None:
        return None
    return return_and_correct_aliasing(operation, arguments, keywords, result)


def _refuse_the_host(operation, given):
    """CUDA takes a CPU tensor only in a copy, as an index, or if it has no axes."""
    for part in given:
        strange = (isinstance(part, _Host) and part._cdata not in _generators) or (
            isinstance(part, torch.Tensor) and part.is_cpu and part.ndim > 0
        )
        if strange and operation.overloadpacket not in COPIES:
            raise RuntimeError(f"{operation} got a {type(part).__name__} on the CPU and {NAME}.")


def _on_the_host(part):
    if isinstance(part, OnDevice):
        return part.values
    return CPU if isinstance(part, torch.device) else part


def _factory(operation):
    def make(*arguments, **keywords):
        return OnDevice(operation(*arguments, **keywords | {"device": CPU}))

    return make


def _copy(source, target, non_blocking=False):
    _on_the_host(target).copy_(_on_the_host(source))
    return target


_library = torch.library.Library("aten", "IMPL")
# Most factories fill an empty tensor. The others resize one, which a wrapper cannot follow.
_resizing = [aten.arange.default, aten.arange.start, aten.arange.start_step, aten.linspace.default]
_resizing += [aten.eye.default, aten.eye.m]
for _operation in (aten.empty.memory_format, aten.empty_strided.default, *_resizing):
    _library.impl(_operation, _factory(_operation), "PrivateUse1")
_library.impl("_copy_from", _copy, "PrivateUse1")
