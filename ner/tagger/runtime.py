"""ONNX Runtime sessions for CPU inference."""

import os
from pathlib import Path
from typing import Any

import onnxruntime


def get_thread_count() -> int:
    """Return OMP_NUM_THREADS, which Spark sets to the cores per task, or else the number of available cores."""
    return int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1)


def create_onnx_session(graph: Path | bytes, thread_count: int) -> Any:
    """Create a CPU session for `graph` with `thread_count` threads, without telemetry or busy-waiting."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
