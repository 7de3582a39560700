"""Compiling numba kernels, with a cache that hundreds of jobs on mixed nodes can share."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from pickle import UnpicklingError
from tempfile import TemporaryFile
from typing import Any, cast

import numba
from numba.core.registry import cpu_target

from eigenage.store.files import digest, user_cache

# Freedom to reorder sums and to fuse products, without which loops don't vectorise.
OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A compiled function for Python to call."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _compiled(function, tuple(map(numba.typeof, arguments)))(*arguments)

    return cast(F, call)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A part of a kernel. It must be in the kernel's file, whose text the cache goes by."""
    return cast(F, numba.njit(function, inline="always"))


@cache
def _compiled(function: Callable[..., Any], types: tuple[Any, ...]) -> Any:
    # numba numbers a function's variants as they come, without a lock, so a job could load what
    # another compiled for a different CPU. Here each variant has a folder to itself.
    cpu = cpu_target.target_context.codegen().magic_tuple()
    source = Path(function.__code__.co_filename).read_text("utf-8")
    variant = digest(cpu, numba.__version__, OPTIONS, source, function.__name__, str(types))
    for root in _cache_roots():
        with suppress(OSError, EOFError, UnpicklingError):  # read-only, full or damaged
            return _cached_in(root / variant, function, types)
    return numba.njit(types, **OPTIONS)(function)


def _cached_in(folder: Path, function: Callable[..., Any], types: tuple[Any, ...]) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=folder).close()  # if it can't write here, numba picks a shared folder
    settings = vars(numba.config)
    usual, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
    try:
        return numba.njit(types, cache=True, **OPTIONS)(function)
    finally:
        settings["CACHE_DIR"] = usual


def _cache_roots() -> Iterator[Path]:
    yield Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).with_name("__pycache__"))
    yield user_cache()
