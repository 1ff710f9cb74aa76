"""Choosing a device, and launching work on a GPU cheaply."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Literal

import torch
from torch import Tensor

from crosscut_engine.specs import Spec

CPU = torch.device("cpu")
ROUGH_INPUTS = 32


def choose_device(name: Literal["auto", "cpu", "cuda"], spec: Spec | None = None) -> torch.device:
    """`auto` keeps linear models and policies, which train a month at a time, on the CPU: they are faster there."""
    gains = spec is None or (spec.kind == "premia" and spec.method.neural)
    if name == "cpu" or (name == "auto" and not (gains and torch.cuda.is_available())):
        return CPU
    if not torch.cuda.is_available():
        raise RuntimeError(f"The device is set to cuda, but PyTorch {torch.__version__} finds no GPU. Use auto or cpu.")
    return torch.device("cuda")


def describe_device(name: Literal["auto", "cpu", "cuda"]) -> str:
    return "cpu" if choose_device(name) == CPU else f"cuda: {torch.cuda.get_device_name()}"


def rough_dtype(like: Tensor, inputs: int) -> torch.dtype:
    """The precision to train hidden layers in. bfloat16 pays on a CPU that has it, once products are wide enough."""
    native = torch.cpu._is_avx512_bf16_supported()
    pays = native and like.device == CPU and like.dtype == torch.float32 and inputs >= ROUGH_INPUTS
    return torch.bfloat16 if pays else like.dtype


class Replay:
    """Calls a function that works in place. On a GPU, repeated calls replay a CUDA graph for the arguments' shapes.

    A training step is about a hundred kernels of a few microseconds each, so launching them from Python would take
    far longer than running them.
    """

    def __init__(self, device: torch.device) -> None:
        self._enabled = device.type == "cuda"
        self._warm: set[object] = set()
        self._graphs: dict[object, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    @cached_property
    def _pool(self) -> Any:
        # The memory of graphs that are gone is released only on request, and a capture cannot ask for it.
        torch.cuda.empty_cache()
        return torch.cuda.graph_pool_handle()

    def __call__(self, function: Callable[..., None], *arguments: Tensor) -> None:
        if not self._enabled:
            return function(*arguments)
        key = (function.__name__, *(argument.shape for argument in arguments))
        if key not in self._graphs:
            stream = _capture_stream()
            stream.wait_stream(torch.cuda.current_stream())
            if function.__name__ not in self._warm:
                # Libraries set themselves up on first use, which a capture does not allow.
                self._warm.add(function.__name__)
                with torch.cuda.stream(stream):
                    function(*arguments)
                return torch.cuda.current_stream().wait_stream(stream)
            graph, buffers = torch.cuda.CUDAGraph(), [torch.empty_like(argument) for argument in arguments]
            with torch.cuda.stream(stream):
                graph.capture_begin(self._pool)
                try:
                    function(*buffers)
                finally:
                    graph.capture_end()
            self._graphs[key] = graph, buffers
        graph, buffers = self._graphs[key]
        for buffer, argument in zip(buffers, arguments, strict=True):
            buffer.copy_(argument)
        return graph.replay()


@cache
def _capture_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()
