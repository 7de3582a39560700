"""Choosing the device and the precision, and setting a process up for torch."""

import ctypes
import fcntl
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from math import prod
from pathlib import Path

import torch

from eigenage.errors import EigenageError
from eigenage.gathering.features import AxisImages

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h
GPU_SPARE_BYTES = 2**31
# For each pixel of a batch, in all memory pools together. A step keeps its activations.
STEP_BYTES, PREDICTION_BYTES, CHANNEL_BYTES = 400, 100, 40
PREDICTION_BATCH = {"cpu": 32, "cuda": 128}
GPU_CLAIMS = Path("work/gpu-claims")


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    # TF32 is not float32, in which validation and prediction must run.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory, or every step pays page faults for all its activations.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(M_MMAP_MAX, 0)


@contextmanager
def claimed_device(setting: str, has_gpu: bool) -> Iterator[torch.device]:
    """The device to train on. `has_gpu` says that the job was given one, which must then work."""
    if setting == "cpu" or (setting == "auto" and not has_gpu and not torch.cuda.is_available()):
        yield torch.device("cpu")
        return
    with claimed_gpu(torch.cuda.device_count(), GPU_CLAIMS) as number:
        _start_gpu(number)
        yield torch.device("cuda", number)


@contextmanager
def claimed_gpu(gpus: int, claims: Path) -> Iterator[int]:
    """The first GPU that no other training holds. When all are held, they are shared in turn."""
    if gpus <= 1:  # as in any SLURM job
        yield 0
        return
    claims.mkdir(parents=True, exist_ok=True)
    for turn in count():
        with (claims / str(turn)).open("w") as claim:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)  # ends with the process
            except BlockingIOError:
                continue
            yield turn % gpus
            return


def _start_gpu(number: int) -> None:
    try:
        # Running a kernel also finds a build of torch that is too new or old for the GPU.
        torch.ones(1, device=torch.device("cuda", number)).add(1).item()
    except (AssertionError, RuntimeError) as error:  # a build without CUDA asserts
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EigenageError(
            f"this training is to run on a GPU, but torch {torch.__version__} can't use one on "
            f"{platform.node()}: {cause}. Install a torch that suits the GPU and its driver, or "
            "set training.device to cpu."
        ) from None
    torch.cuda.set_device(number)


def uses_bfloat16(setting: str, device: torch.device) -> bool:
    """`auto` means only in hardware: emulated, bfloat16 is slower than float32."""
    if setting != "auto":
        return setting == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def working_bytes(axes: Sequence[AxisImages], batch_size: int) -> int:
    """What a GPU needs to train on these images and to validate, beside the images themselves."""
    pixels = sum(prod(axis.image_shape) for axis in axes)
    values = sum(prod(axis.image_shape) * len(axis.arrays) for axis in axes)
    batches = (batch_size, STEP_BYTES), (PREDICTION_BATCH["cuda"], PREDICTION_BYTES)
    return sum(scans * (pixels * each + values * CHANNEL_BYTES) for scans, each in batches)


def room_for_images(device: torch.device, axes: Sequence[AxisImages], batch_size: int) -> int:
    """The bytes that these images may take on the device."""
    if device.type == "cuda":
        free, _ = torch.cuda.mem_get_info(device)
        return max(0, free - GPU_SPARE_BYTES - working_bytes(axes, batch_size))
    return 0  # a CPU reads the mapped files just as fast
