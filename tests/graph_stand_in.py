"""A CUDA graph on a CPU: it records a step's operators, and replays them into the same memory."""

from contextlib import contextmanager
from itertools import count

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from eigenage.learning.network import cuda

aten = torch.ops.aten
NEED_THE_HOST = (aten._local_scalar_dense, aten.lift_fresh, aten.nonzero, aten.equal)


class StandInGraph(TorchDispatchMode):
    replays = 0

    def __init__(self):
        super().__init__()
        self.calls, self.is_one_ahead = [], True

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        assert operator.overloadpacket not in NEED_THE_HOST, f"a graph can't hold {operator}"
        outputs = operator(*arguments, **options or {})
        self.calls.append((operator, arguments, options or {}, outputs))
        return outputs

    def replay(self):
        if self.is_one_ahead:  # a real capture computes nothing, but this one took the step
            self.is_one_ahead = False
            return
        StandInGraph.replays += 1
        with torch.no_grad():
            for operator, arguments, options, outputs in self.calls:
                if operator.is_view:
                    continue
                fresh = operator(*arguments, **options)
                for old, new in zip(tree_leaves(outputs), tree_leaves(fresh), strict=True):
                    if isinstance(old, torch.Tensor):
                        old.copy_(new)


def install(monkeypatch, graphs_allowed):
    captures = count()

    @contextmanager
    def capturing(graph, **_):
        if next(captures) >= graphs_allowed:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        with graph:
            yield

    monkeypatch.setattr(StandInGraph, "replays", 0)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", StandInGraph)
    monkeypatch.setattr(torch.cuda, "graph", capturing)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: None)
    monkeypatch.setattr(cuda, "_leave_failed_capture", lambda _: None)
    monkeypatch.setattr(cuda, "_stream", lambda *_: None)
    monkeypatch.setattr(cuda, "_on_streams", lambda steps, inputs, _: steps[0](inputs[0]))
