"""Where and how tensor work runs: device, precision and compilation."""

import ctypes
import importlib.util
import logging
import os
import platform
import shutil
import subprocess
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from offrl.errors import InputError
from offrl.files import digest

log = logging.getLogger(__name__)

# Noise comes from torch's own generator. That is faster on a CPU than the compiler's, and eager code draws the same.
COMPILER_OPTIONS: dict[str, Any] = {"fallback_random": True}
GPU_OPTIONS: dict[str, Any] = {
    # Kernels that are picked by timing them would make a seed's result depend on what else the card was doing.
    "deterministic": True,
    "triton.autotune_pointwise": False,
    "triton.mix_order_reduction": False,  # In torch 2.11 that pass fails an assertion on some splits of a batch.
}


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    bf16: bool
    compile: bool

    @classmethod
    def choose(cls, device: str, precision: str, compile: bool | str, threads: int = 1) -> "Runtime":
        """Replace each `auto` by the fastest choice that is right on this machine."""
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("device=cuda, but torch finds no GPU. Use device=cpu or device=auto.")
        if compile and (missing := _missing_for_compile(device)):
            if compile is True:
                raise InputError(f"compile=true needs {missing}. Install it, or use compile=auto.")
            log.warning("Training without compilation, which is slower: it needs %s.", missing)
            compile = False
        warnings.filterwarnings("ignore", "TensorFloat32 tensor cores")  # The fp32 products are meant to be exact.
        torch.set_num_threads(threads)
        _keep_freed_memory()
        torch.compiler.reset()  # Jobs that share a process would otherwise reach the limit on recompilation.
        bf16 = _has_bf16(device) if precision == "auto" else precision == "bf16"
        return cls(torch.device(device), bf16, bool(compile))

    def accelerate[**P, R](self, function: Callable[P, R]) -> Callable[P, R]:
        """Run a function of tensors at this precision, compiled as one graph if compilation is on."""
        return self.precision()(self._compiled(function))

    def fuse[**P, R](self, function: Callable[P, R], whole: bool = True) -> Callable[P, R]:
        """Compile light fp32 work on a GPU, where each kernel costs the same however little it does.

        Without `whole`, it may compile in pieces.
        """
        return self._compiled(function, whole) if self.device.type == "cuda" else function

    def _compiled[**P, R](self, function: Callable[P, R], whole: bool = True) -> Callable[P, R]:
        options = COMPILER_OPTIONS | (GPU_OPTIONS if self.device.type == "cuda" else {})
        return torch.compile(function, fullgraph=whole, dynamic=False, options=options) if self.compile else function

    def precision(self) -> torch.autocast:
        """Inside it, matrix products run in bf16 if that is on."""
        return torch.autocast(self.device.type, torch.bfloat16, self.bf16, cache_enabled=False)

    def compiling(self, what: object) -> AbstractContextManager:
        """Of jobs on one machine that compile the same thing, one goes first and the rest find it in the cache."""
        if not self.compile:
            return nullcontext()
        from torch._inductor.runtime.cache_dir_utils import cache_dir

        return FileLock(Path(cache_dir(), f"offrl-{digest([what, self.describe()])[:16]}.lock"))

    @contextmanager
    def own_noise(self, seed: int) -> Iterator[None]:
        """Draw from `seed` inside the block, and leave the noise of training as it was."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)
            yield

    def describe(self) -> dict[str, object]:
        cuda = self.device.type == "cuda"
        return {
            "device": self.device.type,
            "hardware": torch.cuda.get_device_name(self.device) if cuda else platform.machine(),
            "threads": torch.get_num_threads(),
            "precision": "bf16" if self.bf16 else "fp32",
            "compile": self.compile,
        }


def _has_bf16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _missing_for_compile(device: str) -> str | None:
    compiler = shutil.which(os.environ.get("CXX", "clang++" if platform.system() == "Darwin" else "g++"))
    if not compiler or subprocess.run([compiler, "--version"], capture_output=True).returncode:
        return "a C++ compiler"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's C headers"
    if device == "cuda" and not importlib.util.find_spec("triton"):
        return "triton"
    return None


def _keep_freed_memory() -> None:
    """By default glibc hands large temporaries back to the kernel, and each update pays their page faults again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 512 << 20)
        libc.mallopt(mmap_threshold, 128 << 20)
