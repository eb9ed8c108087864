"""Assign GPUs to the tasks that run a model."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pyspark import SparkConf, SparkContext, TaskContext
from pyspark.resource import ResourceProfile, ResourceProfileBuilder, TaskResourceRequests

from ner.pipeline.spark.session import get_conf, is_local_master

_TASK_AMOUNT_KEY, _TASKS_PER_GPU_KEY = "spark.task.resource.gpu.amount", "spark.plenary.tasksPerGpu"
# Each task loads a separate copy of the model onto the GPU.
_DEFAULT_TASKS_PER_GPU = 2


@cache
def get_gpu_profile(context: SparkContext) -> ResourceProfile | None:
    """Return the profile for stages that run a model, or None if the default profile applies to them.

    It is built once, because dynamic allocation starts new executors for each profile.
    """
    conf = get_conf(context)
    if not _get_executor_gpu_count(conf) or (conf.get(_TASK_AMOUNT_KEY) and not conf.get(_TASKS_PER_GPU_KEY)):
        return None
    amount = 1 / _get_tasks_per_gpu(conf)
    return ResourceProfileBuilder().require(TaskResourceRequests().cpus(1).resource("gpu", amount)).build


def count_gpu_slots(context: SparkContext, device: str) -> int | None:
    """Return how many tasks can run a model at once on all GPUs, or None if the models run on CPUs."""
    conf = get_conf(context)
    if not (gpu_count := _get_executor_gpu_count(conf)) and device == "cpu":
        return None
    executor_count = 0 if is_local_master(conf) else context._jsc.sc().getExecutorIds().size()
    if (conf.get("spark.dynamicAllocation.enabled") or "").lower() == "true":
        # Spark adds executors only while tasks are waiting.
        executor_count *= 2
    executor_count = max(executor_count, int(conf.get("spark.executor.instances") or 1))
    return executor_count * max(gpu_count, 1) * _get_tasks_per_gpu(conf)


def get_task_device(default_device: str) -> str:
    """Return the GPU that Spark assigned to the current task but does not enforce, or else `default_device`."""
    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return f"cuda:{gpus.addresses[0]}" if gpus and gpus.addresses else default_device


@contextmanager
def release_models_on_exit(default_device: str, *cached_loaders: Any) -> Iterator[None]:
    """If the current task has a GPU, clear the `lru_cache` of each of `cached_loaders` on exit, and free the memory.

    Spark reuses idle workers in rotation, so eventually each of them would keep a copy of a model on the GPU.
    """
    try:
        yield
    finally:
        if get_task_device(default_device) != "cpu":
            for loader in cached_loaders:
                loader.cache_clear()
            # The daemon freezes long-lived objects, such as models.
            gc.unfreeze()
            gc.collect()
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()


def _get_executor_gpu_count(conf: SparkConf) -> int:
    return 0 if is_local_master(conf) else int(conf.get("spark.executor.resource.gpu.amount") or 0)


def _get_tasks_per_gpu(conf: SparkConf) -> int:
    if task_count := conf.get(_TASKS_PER_GPU_KEY):
        return int(task_count)
    task_amount = float(conf.get(_TASK_AMOUNT_KEY) or 0)
    return max(1, int(1 / task_amount)) if task_amount else _DEFAULT_TASKS_PER_GPU
