"""Keeping a GPU busy. A step is little arithmetic, so launching its kernels is most of its cost."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor

from eigenage.progress import log

WARM_UP_CALLS = 3
READERS = 3

Step = Callable[[Sequence[Tensor]], None]


class Replayed:
    """A step as one CUDA graph for each batch size. It must change tensors only in place."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._calls: Counter[torch.Size] = Counter()
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}
        self._is_refused = False

    def __call__(self, inputs: Sequence[Tensor]) -> None:
        shape = inputs[0].shape
        self._calls[shape] += 1
        if self._calls[shape] == WARM_UP_CALLS + 1 and not self._is_refused:
            self._capture(inputs)
        if shape not in self._graphs:  # the first steps also let cuDNN choose kernels
            _on_streams([self._step], [inputs], [_stream(inputs[0].device, "no graph")])
            return
        graph, slots = self._graphs[shape]
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()

    def _capture(self, inputs: Sequence[Tensor]) -> None:
        graph, slots = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
        stream = torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):  # readers may go on
                self._step(slots)
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0]
            log.warning("training goes on without a CUDA graph, which is slower: %s", cause)
            _leave_failed_capture(stream)
            self._graphs.clear()  # they draw from the generator's old state
            self._is_refused = True
        else:
            self._graphs[inputs[0].shape] = graph, slots


def _leave_failed_capture(stream: torch.cuda.Stream) -> None:
    """A failed capture can leave its own stream current, and the random generator locked."""
    torch.cuda.set_stream(stream)
    generator = torch.cuda.default_generators[stream.device_index]
    generator.graphsafe_set_state(generator.clone_state())


def side_by_side[T](modules: Iterable[Callable[[Tensor], T]], inputs: Sequence[Tensor]) -> list[T]:
    """Each module's output for its input. On a GPU they overlap, and so do their gradients."""
    if not inputs[0].is_cuda:
        return [module(tensor) for module, tensor in zip(modules, inputs, strict=True)]
    streams = [_stream(tensor.device, f"module {n}") for n, tensor in enumerate(inputs)]
    return _on_streams(modules, inputs, streams)


def read_ahead[T](read: Callable[[Tensor], T], batches: Iterable[Tensor]) -> Iterator[T]:
    """Each batch as read, in order, while threads read the next few."""
    with ThreadPoolExecutor(READERS) as readers:
        coming: deque[Future[T]] = deque()
        for batch in batches:
            coming.append(readers.submit(read, batch))
            if len(coming) > READERS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def uploaded(batches: Iterable[list[Tensor]], device: torch.device) -> Iterator[list[Tensor]]:
    """Copy each batch from pinned memory while the GPU works on the one before."""
    main, copying = torch.cuda.current_stream(device), _stream(device, "copying")
    earlier_work = main.record_event()
    for batch in batches:
        with torch.cuda.stream(copying):
            copies = [tensor.to(device, non_blocking=True) for tensor in batch]
        for tensor in copies:
            tensor.record_stream(main)
        earlier_work.synchronize()  # or batches would pile up in memory
        earlier_work = main.record_event()
        main.wait_stream(copying)
        yield copies


def _on_streams[Input, T](
    functions: Iterable[Callable[[Input], T]],
    inputs: Sequence[Input],
    streams: Sequence[torch.cuda.Stream],
) -> list[T]:
    main, outputs = torch.cuda.current_stream(), []
    for function, each, stream in zip(functions, inputs, streams, strict=True):
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            outputs.append(function(each))
    for stream in streams:
        main.wait_stream(stream)
    return outputs


@cache
def _stream(device: torch.device, purpose: str) -> torch.cuda.Stream:
    """Always the same one for a purpose, since each stream has a memory pool of its own."""
    return torch.cuda.Stream(device)
