"""Selection of the device, precision and batch size for torch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass
class AdaptiveBatchSize:
    """A batch size that is halved permanently whenever the device runs out of memory."""

    size: int

    def run_with_backoff[T](self, run_batch: Callable[[int], T]) -> T:
        """Call `run_batch` with `size`, and retry with half of it after an out-of-memory error."""
        while True:
            try:
                return run_batch(self.size)
            except torch.OutOfMemoryError:
                if self.size == 1:
                    raise
                self.size //= 2


def select_device() -> str:
    """Return "cuda" if a GPU is available, otherwise "cpu"."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def select_dtype(device: str) -> torch.dtype:
    """Return bfloat16 if `device` supports it natively, otherwise float32, which is faster than emulation."""
    if device == "cpu":
        # The second check respects ONEDNN_MAX_CPU_ISA, with which a user can disable instruction sets.
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    else:
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_bfloat16 else torch.float32
