"""Choosing the device and the precision, and setting a process up for torch."""

import ctypes
import platform

import torch

from eigenage.errors import EigenageError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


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


def choose_device(setting: str) -> torch.device:
    if setting == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if setting == "cuda":
        raise EigenageError(
            f"training.device is cuda, but torch {torch.__version__} finds no usable GPU here."
        )
    return torch.device("cpu")


def uses_bfloat16(setting: str, device: torch.device) -> bool:
    """`auto` means only in hardware: emulated, bfloat16 is slower than float32."""
    if setting != "auto":
        return setting == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def room_for_images(device: torch.device) -> int:
    """The bytes that a set of images may take on the device."""
    if device.type == "cuda":
        free, _ = torch.cuda.mem_get_info(device)
        return max(0, free - 3 * 2**30)  # the rest is for the training step
    return 2**29  # beyond this, mapped files let trainings share one copy
