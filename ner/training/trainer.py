"""Execution of a recipe: load the data, train or search, score, and save the model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ner.annotation.merging import TaggerWithDictionaries
from ner.dictionary.bundled import load_core_dictionary
from ner.dictionary.entries import Dictionary
from ner.dictionary.pruning import prune_dictionary
from ner.dictionary.sources.loading import read_dictionaries
from ner.errors import PlenaryError
from ner.evaluation.offsets import validate_no_overlap
from ner.evaluation.readers import read_labelled_sentences
from ner.evaluation.scores import UNIFIED_TYPE, Score, compute_scores, predict_labels, unify_types
from ner.io.discovery import find_files
from ner.records import Sentence
from ner.tagger.base import Tagger
from ner.tagger.serialization import SerializableTagger, require_empty_directory
from ner.training.corpus import Corpus, SparkSampler
from ner.training.hyperparameter_search import Trial, search_hyperparameters
from ner.training.methods import METHODS, load_method
from ner.training.model_card import render_model_card
from ner.training.multilingual_corpus import read_multilingual_corpus
from ner.training.recipe import Recipe, apply_overrides
from ner.training.stored_labels import read_label_dictionary
from ner.training.task import CorpusTagger, Task

log = logging.getLogger(__name__)

_LABELLED_SUFFIXES = (".jsonl", ".conll", ".bio", ".iob", ".bioes", ".bieos", ".ck", ".tsv", ".txt")


def run_recipe(
    recipe: Recipe, output_directory: Path, workspace: Path, spark_sampler: SparkSampler, tag_corpus: CorpusTagger
) -> dict[tuple[str, str], Score]:
    """Train with `recipe` in `workspace` and save to `output_directory`. Return the scores by dev file and tagger."""
    train_model, default_settings = load_method(recipe.method)
    settings = apply_overrides(default_settings, recipe.settings)
    languages = recipe.languages
    require_empty_directory(output_directory)
    dev_sets = {Path(name).name: read_labelled_sentences(Path(name)) for name in recipe.dev}
    if recipe.search and not dev_sets:
        raise PlenaryError("--search requires --dev, a labelled file on which to compare the trials.")
    if not recipe.inputs:
        raise PlenaryError("INPUT is required. Pass a warehouse or the files to train on.")
    task = Task(
        workspace=workspace,
        seed=recipe.seed,
        language=recipe.language,
        held_out_sentences={sentence.text for sentences in dev_sets.values() for sentence in sentences},
        tag_corpus=tag_corpus,
        should_use_core_dictionary=recipe.core,
    )
    is_supervised = METHODS[recipe.method].is_supervised
    task = _load_labelled_data(task, recipe) if is_supervised else _load_text_data(task, recipe, spark_sampler)

    def run_trial(trial_settings: Any) -> tuple[SerializableTagger, float]:
        tagger = train_model(task, trial_settings)
        return tagger, _score_tagger(tagger, tagger.types, next(iter(dev_sets.values()))).f1

    trials: list[Trial] = []
    if recipe.search:
        tagger, settings, trials = search_hyperparameters(run_trial, settings, recipe)
    else:
        tagger = train_model(task, settings)
    taggers_by_name: dict[str, Tagger | TaggerWithDictionaries] = {"the model": tagger}
    # The dictionaries of a multilingual method apply only to English.
    if task.dictionaries and not recipe.is_multilingual:
        taggers_by_name["the model and its dictionaries"] = TaggerWithDictionaries(tagger, task.labeller)
    scores = {
        (file_name, tagger_name): _score_tagger(variant, tagger.types, gold)
        for file_name, gold in dev_sets.items()
        for tagger_name, variant in taggers_by_name.items()
    }
    model_card = render_model_card(recipe, task, settings, scores, trials)
    tagger.save(output_directory, languages=languages, model_card=model_card)
    return scores


def _load_labelled_data(task: Task, recipe: Recipe) -> Task:
    if recipe.dictionaries:
        raise PlenaryError(f"--method {recipe.method} is supervised and does not accept --dictionary.")
    paths = find_files(recipe.inputs, _LABELLED_SUFFIXES)
    sentences = [sentence for sentence in task.read_labelled_files(paths) if sentence.text.strip()]
    if not any(sentence.labels for sentence in sentences):
        raise PlenaryError(f"--method {recipe.method} requires labels; INPUT has none outside the development sets.")
    for sentence in sentences:
        validate_no_overlap(sentence)
    return replace(task, corpus=sentences)


def _load_text_data(task: Task, recipe: Recipe, spark_sampler: SparkSampler) -> Task:
    dictionaries = read_dictionaries(recipe.dictionaries)
    if recipe.is_multilingual:
        sentences, translations = read_multilingual_corpus(recipe.inputs, recipe.languages, task.held_out_sentences)
        sentences_by_language = {language: sentences[language] for language in recipe.languages}
        task = replace(task, sentences_by_language=sentences_by_language, translations=translations)
        language, texts = "en", sentences["en"]
    else:
        language = recipe.language
        corpus = Corpus.find(recipe.inputs, language=language, max_words=recipe.corpus_words, seed=recipe.seed)
        texts = [text for text in corpus.read_sentences(spark_sampler) if text not in task.held_out_sentences]
    log.info("The corpus has %s sentences in %s.", f"{len(texts):,}", language)
    if recipe.tailor:
        dictionaries = [_prune_names(*pair, texts) for pair in zip(dictionaries, recipe.dictionaries, strict=True)]
    if recipe.core:
        if len(label_dictionary := read_label_dictionary(recipe.inputs, language)):
            log.info("Read %s names from the warehouse table `labels`.", f"{len(label_dictionary):,}")
            dictionaries.append(label_dictionary)
        if language == "en":
            dictionaries.append(load_core_dictionary())
    return replace(task, corpus=list(map(Sentence, texts)), dictionaries=dictionaries)


def _prune_names(dictionary: Dictionary, name: str, texts: list[str]) -> Dictionary:
    pruned_dictionary, dropped = prune_dictionary(dictionary, texts)
    if dropped:
        log.info("Pruned %d names from %s, such as %r (%s; %s: %s).", len(dropped), name, *dropped[len(dropped) // 2])
    return pruned_dictionary


def _score_tagger(tagger: Tagger | TaggerWithDictionaries, types: Sequence[str], gold: list[Sentence]) -> Score:
    predicted = predict_labels(tagger.tag, gold)
    if types == (UNIFIED_TYPE,):
        gold, predicted = unify_types(gold), unify_types(predicted)
    return compute_scores(gold, predicted)["micro"]
