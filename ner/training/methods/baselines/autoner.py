"""AutoNER: a tie-or-break tagger trained by distant supervision from dictionaries, without a teacher."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ner.dictionary.abbreviations import extract_defined_abbreviations
from ner.dictionary.labelling import Labeller
from ner.errors import PlenaryError
from ner.evaluation.scores import UNIFIED_TYPE
from ner.records import Label, Sentence
from ner.tagger.baselines.tie_or_break import TieOrBreakTagger
from ner.text.tokens import Indices, Mask, Tokens, batch_texts, tokenize_texts
from ner.training.embeddings import DEFAULT_EMBEDDINGS, load_word_vectors
from ner.training.recipe import PositiveFloat, PositiveInt, Ratio
from ner.training.task import Task
from ner.training.training_loop import fit_network

# A batch is reshaped to rows of this many tokens, on which an LSTM is several times faster than on ragged sentences.
_ROW_LENGTH = 64


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings:
    # A Hugging Face model with word-piece embeddings, or a vector file in GloVe format.
    embeddings: str = DEFAULT_EMBEDDINGS
    embedding_size: PositiveInt = 200
    words: PositiveInt = 600_000
    ignore_case: bool = False
    # Whether capitalised words without a dictionary match are labelled as unknown instead of as non-entities.
    unknown_capitals: bool = True
    # Whether abbreviations that the text defines for dictionary entries are added to the dictionary.
    abbreviations: bool = True
    drop_sentences_without_names: bool = False
    # Sentences with an entity of these types are duplicated.
    oversample: tuple[str, ...] = ()
    unified: bool = False
    width: PositiveInt = 256
    layers: PositiveInt = 1
    dropout: Ratio = 0.3
    # The ratio of words whose embedding is masked, which forces the network to use shape and context.
    hidden: Ratio = 0.1
    epochs: PositiveInt = 3
    learning_rate: PositiveFloat = 0.003
    batch_words: PositiveInt = 1000


class Targets(NamedTuple):
    """Tie-or-break targets. Boundaries and spans that touch an untyped phrase are excluded from the loss."""

    # One value per token, for the boundary before it.
    is_break: Mask
    is_labelled: Mask
    # The spans between labelled breaks, and their allowed classes: column 0 for no entity, then one column per type.
    first_indices: Indices
    last_indices: Indices
    allowed_type_mask: Mask


def train_model(task: Task, settings: Settings) -> TieOrBreakTagger:
    sentences = _build_distant_labels(task, settings)
    types = sorted({type_ for sentence in sentences for label in sentence.labels for type_ in label.types})
    if not types:
        raise PlenaryError("No dictionary entry occurs in the input text, so there are no labels to train on.")
    torch.manual_seed(task.seed)
    pieces, table = load_word_vectors(settings.embeddings, settings.embedding_size)
    tagger = TieOrBreakTagger(types, pieces, table.half(), width=settings.width, layers=settings.layers)
    network = tagger.network
    network.dropout.p = settings.dropout

    def compute_loss(batch: list[Sentence], _: np.random.Generator) -> torch.Tensor:
        tokens = tokenize_texts([sentence.text for sentence in batch])
        targets = encode_tie_or_break_targets(tokens, [sentence.labels for sentence in batch], tagger.types)
        is_break, is_labelled, first_indices, last_indices, is_allowed = map(tagger.to_tensor, targets)
        words, shapes = tagger.embed_tokens(tokens)
        inputs = words * (torch.rand_like(words[:, :1]) >= settings.hidden) + shapes
        rows = functional.pad(inputs, (0, 0, 0, -len(inputs) % _ROW_LENGTH)).unflatten(0, (-1, _ROW_LENGTH))
        states = network.dropout(network.context(rows)[0].flatten(0, 1)[: len(inputs)])
        break_loss = functional.binary_cross_entropy_with_logits(
            network.compute_break_logits(states)[is_labelled], is_break[is_labelled].float(), reduction="sum"
        )
        # For a span with several allowed types, the target is the network's distribution renormalised over them.
        logits = network.compute_type_logits(states, first_indices, last_indices)
        soft_targets = logits.detach().masked_fill(~is_allowed, -torch.inf).softmax(-1)
        return (break_loss + functional.cross_entropy(logits, soft_targets, reduction="sum")) / len(inputs)

    fit_network(network, lambda _: sentences, compute_loss, task.build_schedule("autoner", settings))
    return tagger


def _build_distant_labels(task: Task, settings: Settings) -> list[Sentence]:
    labeller = Labeller.from_dictionaries(*task.dictionaries, should_ignore_case=settings.ignore_case)
    if settings.abbreviations:
        labeller += Labeller.from_dictionaries(extract_defined_abbreviations(task.texts, labeller))
    sentences = []
    for batch in batch_texts(task.sample_texts(settings.words)):
        for text, labels in zip(batch, labeller.promote_phrase_matchers().label(tokenize_texts(batch)), strict=True):
            if settings.unknown_capitals:
                labels = task.case_statistics.add_untyped_labels(text, labels)
            types = {type_ for label in labels for type_ in label.types}
            if settings.unified:
                labels = [label._replace(types=(UNIFIED_TYPE,)) if label.types else label for label in labels]
            if types or not settings.drop_sentences_without_names:
                sentences += [Sentence(text, tuple(labels))] * (1 if types.isdisjoint(settings.oversample) else 2)
    return sentences


def encode_tie_or_break_targets(tokens: Tokens, labels: Sequence[Sequence[Label]], types: Sequence[str]) -> Targets:
    """Return the targets for `tokens`, given the `labels` of every text and the column order `types`."""
    is_break = np.ones(len(tokens), bool)
    is_untyped, is_typed = np.zeros((2, len(tokens)), bool)
    is_allowed = np.zeros((len(tokens), 1 + len(types)), bool)
    for text_index, text_labels in enumerate(labels):
        for label in text_labels:
            token_slice = tokens.find_overlapping_tokens(text_index, label.start, label.end)
            is_break[token_slice.start + 1 : token_slice.stop] = False
            (is_typed if label.types else is_untyped)[token_slice] = True
            is_allowed[token_slice.start, [1 + types.index(type_) for type_ in label.types]] = True
    is_allowed[:, 0] = ~is_typed
    # The boundary of a typed span is a labelled break even next to an untyped span.
    is_labelled = ~(is_untyped | np.roll(is_untyped, 1)) | is_typed | np.roll(is_typed, 1)
    first_indices = np.flatnonzero(is_break)
    last_indices = (np.append(first_indices[1:], len(tokens)) - 1)[~is_untyped[first_indices]]
    first_indices = first_indices[~is_untyped[first_indices]]
    is_labelled &= ~tokens.is_text_start
    return Targets(is_break, is_labelled, first_indices, last_indices, is_allowed[first_indices])
