"""A "cuda" device for a machine that has none. Its tensors hold CPU data, and obey CUDA's rules on mixing devices.

`pretend.py SCRIPT` runs a script with it. It shows faults of placement and precision, but nothing of real kernels.
The script finds the host's synchronisations in its global `waits`.
"""

import ctypes
import runpy
import sys
import traceback
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from espnet_lite.training.graphs import Graphs

aten, CUDA = torch.ops.aten, torch.device("cuda", 0)
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# On CUDA these add up in any order, unless torch is told to be deterministic.
UNORDERED = {aten.index_add, aten.index_add_, aten.scatter_add, aten.scatter_add_}
# On CUDA the host waits for these, as it needs a value or a shape.
WAITING = {aten._local_scalar_dense, aten.is_nonzero, aten.item, aten.equal, aten.nonzero, aten.masked_select}
WAITING |= {aten.bincount, aten._unique2, aten.unique_dim, aten.unique_consecutive}
in_backward = False
waits = []  # the place of each synchronisation


class Cuda(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        device = "meta" if in_backward else CUDA  # autograd would ask a CUDA gradient for its stream
        layout = held.shape, held.stride(), held.storage_offset()
        self = cls._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=device)
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return dispatch(func, args, kwargs or {})

    def backward(self, **keywords):
        global in_backward
        in_backward = True
        try:
            torch.autograd.backward(self, Cuda(torch.ones_like(self.held)), **keywords)
        finally:
            in_backward = False
        nodes, seen = [self.grad_fn], set()
        for node in nodes:
            if node and node not in seen:
                seen.add(node)
                nodes.extend(earlier for earlier, _ in node.next_functions)
                if getattr(node, "variable", None) is not None and node.variable.grad is not None:
                    node.variable.grad = Cuda(node.variable.grad.held)

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self, **_):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def __deepcopy__(self, memo):
        return Cuda(self.held.clone())

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)


def synchronises(func, args, kwargs, to_cuda):
    """A copy between the host and the device does too, unless it goes to the device and is non-blocking."""
    packet, first = func.overloadpacket, args and isinstance(args[0], Cuda)
    if packet is aten._to_copy:
        return first != to_cuda and (first or not kwargs.get("non_blocking"))
    if packet is aten.copy_:
        return first != isinstance(args[1], Cuda) and not (first and (args[1].ndim == 0 or any(args[2:])))
    if packet in INDEXING:
        return any(t is not None and (t.dtype == torch.bool or (t.ndim and not isinstance(t, Cuda))) for t in args[1])
    return packet in WAITING or (func is aten.repeat_interleave.Tensor and "output_size" not in kwargs)


def dispatch(func, args, kwargs):
    tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
    ours, packet = {id(t.held): t for t in tensors if isinstance(t, Cuda)}, func.overloadpacket
    target = kwargs.get("device")
    to_cuda = torch.device(target).type != "cpu" if target is not None else bool(ours)
    if not ours and not to_cuda:
        return func(*args, **kwargs)
    if synchronises(func, args, kwargs, to_cuda):
        places = [f"{f.f_code.co_filename}:{line}" for f, line in traceback.walk_stack(None)]
        waits.append(next((place for place in places if "espnet_lite/" in place), "elsewhere"))
    if packet is aten._pack_padded_sequence:  # its lengths and batch sizes live on the host
        data, sizes = func(args[0].held, *args[1:])
        return Cuda(data), sizes
    host = [t for t in tensors if not isinstance(t, Cuda)]
    if ours and host and packet not in (aten._to_copy, aten.copy_):
        allowed = isinstance(args[0], Cuda) if packet in INDEXING else all(t.ndim == 0 for t in host)
        if not allowed or (func._schema.is_mutable and any(args[0] is t for t in host)):
            raise RuntimeError(f"Expected all tensors to be on the same device: {func}")
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"Expected a 'cuda' device type for generator: {func}")
    if packet in (aten._fft_r2c, aten._fft_c2r) and args[0].dtype == torch.bfloat16:
        raise RuntimeError("cuFFT has no bfloat16")
    if in_backward and packet in UNORDERED and not torch.are_deterministic_algorithms_enabled():
        raise RuntimeError(f"{func} would spoil an exact resume")
    plain, named = tree_map_only(Cuda, lambda t: t.held, (args, kwargs))
    with torch.autocast("cpu", enabled=False):
        out = func(*plain, **named | ({} if target is None else {"device": torch.device("cpu")}))
    if not to_cuda or (packet is aten.copy_ and not isinstance(args[0], Cuda)):
        return out
    if torch.Tag.inplace_view in func.tags:
        return return_and_correct_aliasing(func, args, kwargs, args[0])
    changed = ours if func._schema.is_mutable else {}
    return tree_map_only(torch.Tensor, lambda t: changed[id(t)] if id(t) in changed else Cuda(t), out)


class Mode(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return dispatch(func, args, kwargs or {})


class Guard(torch._C._acc.DeviceGuard):
    def type_(self):
        return torch._C._autograd.DeviceType.CUDA


class Across(torch.autograd.Function):
    """To the host or back, with no wait counted."""

    @staticmethod
    def forward(context, x):
        return x.held.clone() if isinstance(x, Cuda) else Cuda(x.clone())

    backward = forward


def through_the_host(layer):
    """CUDA's fused recurrent cells have no CPU kernel."""

    def call(*args):
        if not isinstance(args[0], Cuda):
            return layer(*args)
        assert all(isinstance(t, Cuda) for t in tree_leaves(args[2:]) if isinstance(t, torch.Tensor))
        return tuple(map(Across.apply, layer(*tree_map_only(Cuda, Across.apply, args))))

    return call


def replayed_anew(graphs, work):
    """A graph's place is taken by its work, which a capture would refuse if it waited."""

    def replay():
        count, result = len(waits), work()
        assert len(waits) == count, waits[count:]
        return result

    return replay


if __name__ == "__main__":
    guard, cuda = Guard(), torch.cuda
    _setup_privateuseone_for_python_backend("pretend", device_guard=guard)  # autograd wants some accelerator
    c10 = ctypes.CDLL(f"{torch.__path__[0]}/lib/libc10.so")
    guards = (ctypes.c_void_p * 21).in_dll(c10, "_ZN3c104impl26device_guard_impl_registryE")
    guards[1] = guards[20]  # CUDA gets that accelerator's guard
    torch._VF.lstm, torch._VF.gru = through_the_host(torch.lstm), through_the_host(torch.gru)
    torch._C._set_only_lift_cpu_tensors(True)
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    answers = {"is_available": True, "device_count": 1, "current_device": 0, "is_bf16_supported": True}
    answers |= {"get_device_capability": (9, 0), "get_arch_list": ["sm_90"], "is_current_stream_capturing": False}
    answers |= {"mem_get_info": (2**30, 2**30), "memory_reserved": 0}
    answers |= {"get_device_properties": Mock(total_memory=2**30)}
    for name in (*answers, "_lazy_init", "set_rng_state", "manual_seed", "manual_seed_all", "synchronize"):
        setattr(cuda, name, Mock(return_value=answers.get(name)))
    cuda.get_rng_state = lambda *_: torch.get_rng_state()
    torch.Tensor.pin_memory = lambda self, *_: self
    torch.accelerator.is_available = lambda: False
    torch.accelerator.current_accelerator = lambda check_available=False: torch.device("cuda")
    torch.backends.cudnn.enabled, torch.inference_mode = False, torch.no_grad
    Graphs._aside, Graphs._capture = lambda _, work: work(), replayed_anew
    sys.argv.pop(0)
    with Mode(), torch.autograd.set_multithreading_enabled(False):
        runpy.run_path(sys.argv[0], {"waits": waits}, "__main__")
