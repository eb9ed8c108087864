"""The torch training loop shared by all neural methods: seeded, and resumable from per-epoch checkpoints."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer
from tqdm import tqdm

from ner.io.atomic import create_atomically
from ner.records import Sentence
from ner.tagger.devices import select_device, select_dtype
from ner.training.examples import Example
from ner.training.task import Schedule

_WARM_UP_RATIO = 0.05
# On a GPU, saving an encoder takes longer than a short epoch.
_CHECKPOINT_INTERVAL_SECONDS = 30
# Muon suits hidden weight matrices, but not those with one row or column per shape or tag.
_MIN_MUON_DIMENSION = 64

type _TrainingItem = Example | Sentence
# Returns the examples or batches of one epoch.
type Sampler[T] = Callable[[np.random.Generator], Sequence[T]]


def fit_network[T: _TrainingItem](
    network: nn.Module,
    sample_examples: Sampler[T],
    compute_loss: Callable[[list[T], np.random.Generator], Tensor],
    schedule: Schedule,
    pretrained_module: nn.Module | None = None,
) -> None:
    """Train `network` on batches of `schedule.batch_words` words from `sample_examples`."""

    def build_batches(rng: np.random.Generator) -> list[list[T]]:
        return _build_batches(sample_examples(rng), schedule, rng)

    fit_on_batches(network, build_batches, compute_loss, schedule, pretrained_module)


def fit_on_batches[B](
    network: nn.Module,
    build_batches: Sampler[B],
    compute_loss: Callable[[B, np.random.Generator], Tensor],
    schedule: Schedule,
    pretrained_module: nn.Module | None = None,
) -> None:
    """Train `network` with linear warm-up and decay to 0, resuming from `schedule.checkpoint_path` if it exists."""
    device = select_device()
    network.to(device)
    optimizers = _create_optimizers(network, schedule, pretrained_module)
    dtype, last_save_time = select_dtype(device), time.monotonic()
    for epoch in range(_load_checkpoint(schedule.checkpoint_path, network, optimizers), schedule.epochs):
        # Reseeding per epoch makes a resumed run identical to an uninterrupted run.
        rng = np.random.default_rng([schedule.seed, epoch])
        torch.manual_seed(rng.integers(2**31))
        batches = build_batches(rng)
        network.train()
        total_loss = torch.zeros((), device=device)
        with tqdm(batches, f"{schedule.checkpoint_path.stem} {epoch + 1}/{schedule.epochs}", mininterval=2) as progress:
            for step, batch in enumerate(progress):
                completed_ratio = (epoch + (step + 0.5) / len(batches)) / schedule.epochs
                rate_factor = min(completed_ratio / _WARM_UP_RATIO, 1 - completed_ratio)
                with torch.autocast(device, dtype, enabled=dtype != torch.float32):
                    loss = compute_loss(batch, rng)
                loss.backward()
                for optimizer in optimizers.values():
                    optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * rate_factor
                    optimizer.step()
                    optimizer.zero_grad()
                total_loss += loss.detach()
                if step == len(batches) - 1:
                    progress.set_postfix(loss=f"{total_loss.item() / len(batches):.4f}", refresh=False)
        is_last_epoch = epoch + 1 == schedule.epochs
        if is_last_epoch or time.monotonic() - last_save_time >= _CHECKPOINT_INTERVAL_SECONDS:
            _save_checkpoint(schedule.checkpoint_path, network, {} if is_last_epoch else optimizers, epoch + 1)
            last_save_time = time.monotonic()
    network.eval()


def _create_optimizers(network: nn.Module, schedule: Schedule, pretrained: nn.Module | None) -> dict[str, Optimizer]:
    """Return the optimizers of `network`, keyed by the prefix of their state in a checkpoint."""
    # Muon always computes in bfloat16, which takes seconds per step on hardware that emulates it.
    should_use_muon = schedule.should_use_muon and select_dtype(select_device()) == torch.bfloat16
    weights = [module.weight for module in network.modules() if should_use_muon and isinstance(module, nn.Linear)]
    muon_weights = list(dict.fromkeys(weight for weight in weights if min(weight.shape) >= _MIN_MUON_DIMENSION))
    pretrained_weights = list(pretrained.parameters()) if pretrained else []
    excluded_weights = {*muon_weights, *pretrained_weights}
    create_adam = partial(AdamW, betas=(0.9, 0.99), weight_decay=0.0, fused=True)
    adam_weights = [weight for weight in network.parameters() if weight not in excluded_weights]
    optimizers: dict[str, Optimizer] = {"": create_adam(adam_weights, schedule.learning_rate)}
    if muon_weights:
        create_muon = partial(Muon, weight_decay=0.0, adjust_lr_fn="match_rms_adamw")
        optimizers["muon"] = create_muon(muon_weights, schedule.learning_rate)
    if pretrained_weights:
        optimizers["pretrained"] = create_adam(pretrained_weights, schedule.pretrained_learning_rate)
    return optimizers


def _build_batches[T: _TrainingItem](items: Sequence[T], schedule: Schedule, rng: np.random.Generator) -> list[list[T]]:
    order = rng.permutation(len(items)).tolist()
    lengths = [schedule.measure_length(item.text) for item in items]
    if schedule.should_sort_by_length:
        order.sort(key=lengths.__getitem__)
    batches: list[list[T]] = []
    batch_length = schedule.batch_words
    for index in order:
        if batch_length >= schedule.batch_words:
            batches.append([])
            batch_length = 0
        batches[-1].append(items[index])
        batch_length += lengths[index]
    return [batches[index] for index in rng.permutation(len(batches))] if schedule.should_sort_by_length else batches


def _save_checkpoint(path: Path, network: nn.Module, optimizers: dict[str, Optimizer], epoch_count: int) -> None:
    tensors = {f"network/{name}": tensor.clone() for name, tensor in network.state_dict().items()}
    for prefix, optimizer in optimizers.items():
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{prefix}{index}/{name}": tensor for name, tensor in state.items()}
    with create_atomically(path) as temporary_path:
        safetensors.torch.save_file(tensors | {"progress/epochs": torch.tensor(epoch_count)}, temporary_path)


def _load_checkpoint(path: Path, network: nn.Module, optimizers: dict[str, Optimizer]) -> int:
    """Restore `network` and `optimizers` from `path` if it exists, and return the number of completed epochs."""
    if not path.exists():
        return 0
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in safetensors.torch.load(path.read_bytes()).items():
        group, name = key.split("/", 1)
        groups[group][name] = tensor
    network.load_state_dict(groups["network"])
    for prefix, optimizer in optimizers.items():
        keys = enumerate(f"{prefix}{index}" for index in range(len(optimizer.param_groups[0]["params"])))
        state = {index: groups[key] for index, key in keys if key in groups}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return int(groups["progress"]["epochs"])
