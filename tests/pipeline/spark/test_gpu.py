"""The number of tasks that run a model at once. test_session.py runs the stages with fake GPUs."""

from unittest import mock

import pytest
from pyspark import SparkConf

from ner.pipeline.spark.gpu import count_gpu_slots, get_gpu_profile

GPU_CLUSTER = {"master": "yarn", "executor.resource.gpu.amount": "2"}


def build_context(settings):
    """Return a stub of a context with `settings` and five executors."""
    context, values = mock.Mock(), {f"spark.{key}": value for key, value in settings.items()}
    context.getConf.return_value = mock.Mock(SparkConf, get=values.get)
    context._jsc.sc().getExecutorIds().size.return_value = 5
    return context


@pytest.mark.parametrize(
    ("settings", "device", "expected"),
    [
        ({"master": "yarn"}, "cpu", None),
        ({"master": "local[8]"}, "cuda", 2),
        ({"master": "yarn"}, "cuda", 10),
        (GPU_CLUSTER, "cpu", 20),
        (GPU_CLUSTER | {"executor.instances": "10"}, "cpu", 40),
        (GPU_CLUSTER | {"dynamicAllocation.enabled": "true"}, "cpu", 40),
        (GPU_CLUSTER | {"task.resource.gpu.amount": "0.25"}, "cuda", 40),
        (GPU_CLUSTER | {"task.resource.gpu.amount": "0.0625", "plenary.tasksPerGpu": "3"}, "cpu", 30),
    ],
)
def test_slot_count_grows_with_the_cluster(settings, device, expected):
    assert count_gpu_slots(build_context(settings), device) == expected


def test_profile_is_built_once_and_only_if_the_default_profile_is_unsuitable():
    context = build_context(GPU_CLUSTER)
    assert get_gpu_profile(context).taskResources["gpu"].amount == 0.5
    assert get_gpu_profile(context) is get_gpu_profile(context)
    assert get_gpu_profile(build_context(GPU_CLUSTER | {"task.resource.gpu.amount": "0.5"})) is None
