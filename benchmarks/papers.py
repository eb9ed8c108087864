"""Benchmarks of the baseline methods on the data sets of their papers.

python benchmarks/papers.py REFERENCE [PART...] [--work DIR]
"""

import csv
import json
import random
from collections import Counter
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
import report
from accuracy import WORK_DIRECTORY, BenchmarkContext
from speed import REPEAT_COUNT, count_total_words, measure_seconds, read_held_out_speeches
from titles import build_title_dataset

import ner
from ner.annotation.merging import TaggerWithDictionaries
from ner.dictionary.labelling import Labeller
from ner.evaluation import scores
from ner.evaluation.readers import read_labelled_sentences
from ner.evaluation.writers import format_labelled_lines
from ner.records import Label, Sentence
from ner.tagger.devices import select_device
from ner.tagger.loading import Model
from ner.text.tokens import tokenize_texts
from ner.training.corpus import Corpus
from ner.training.methods.asr_adaptation import map_mentions

F1_COLUMNS = ("F1", "95% interval")
BAO_VARIANTS = {"Origin": "origin", "O-Filter": "o-filter", "Jie et al.": "jie", "cross-iteration": "cross"}
DICTIONARY_COVERAGE = 0.3
CHINESE_OPTIONS = ("--language", "zh")
AUTOIE_DIRECTORY = "papers/zh-autoie"
AUTOIE_TYPES = ("TV", "PER", "NUM")
ECOMMERCE_PATH = "papers/zh-multidigraph-ecommerce/ecommerce/{}.txt.bieos"
TUNING_SETTINGS = {"tuned_layers": 3, "encoder_learning_rate": 0.0001}
TYPHOON_VARIANTS = {
    "all features": {},
    "fast": {"fast": True},
    "words only": {"features": "words"},
    "with redundancy": {"features": "words,redundancy"},
    "with parts of speech": {"features": "words,parts_of_speech"},
    "with patterns": {"features": "words,patterns"},
    "with topic": {"features": "words,topic"},
}
MINILM_SETTINGS = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "batch_words": 500}
BILSTM_SETTINGS = MINILM_SETTINGS | {"layers": 0, "epochs": 40, "dropout": 0.4}
PRETRAINED_SETTINGS = MINILM_SETTINGS | {"layers": 6, "tuned_layers": 6, "epochs": 6, "dropout": 0.1}
PRETRAINED_SETTINGS |= {"learning_rate": 0.001, "encoder_learning_rate": 0.0001}
GAO_SETTINGS = {"layers": 0, "tuned_layers": 0, "kept_words": 1, "epochs": 20, "dropout": 0.4}
GAO_SETTINGS |= {"learning_rate": 0.003, "batch_words": 1000}


class DistantDataset(NamedTuple):
    """The input of cross-iteration. The labels of `sentences` are not used in training."""

    name: str
    sentences: list
    dictionaries: list
    options: tuple


def train_tagger(context, name, method, *arguments, **settings):
    """Train the model `name` with `method`, unless it is cached, and load it. `settings` are passed with --set."""
    options = [argument for key, value in settings.items() for argument in ("--set", f"{key}={value}")]
    workspace = context.work_directory / "workspace"
    directory = context.build_artifact(
        name, "train", *arguments, "--method", method, "--workspace", workspace, *options
    )
    return Model.find(str(directory)).load(select_device())


def format_f1(f1, low, high):
    return f"{f1:.3f}", f"{low:.2f} to {high:.2f}"


def evaluate_tagger(tagger, gold):
    score = scores.compute_scores(gold, scores.predict_labels(tagger.tag, gold))["micro"]
    return format_f1(score.f1, score.f1_low, score.f1_high)


def read_jsonl(path):
    return list(map(json.loads, path.read_text().splitlines()))


def write_sentences(context, file_name, sentences):
    path = context.work_directory / file_name
    path.write_text("\n".join(format_labelled_lines(sentences, "doccano")))
    return path


def write_partial_dictionary(context, file_name, sentences):
    """Write a random `DICTIONARY_COVERAGE` fraction of the distinct names in `sentences`, and return the path."""
    names = {(text[label.start : label.end], label.types[0]) for text, labels, _ in sentences for label in labels}
    sample = random.Random(0).sample(sorted(names), int(DICTIONARY_COVERAGE * len(names)))
    path = context.work_directory / file_name
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("name", "type"), *sample])
    return path


def load_autoie_dataset(context):
    directory = context.data_directory / AUTOIE_DIRECTORY
    dictionaries = [f"{type_}={directory}/train_dict/{type_}.txt" for type_ in AUTOIE_TYPES]
    sentences = read_labelled_sentences(directory / "train.txt")
    return DistantDataset("AutoIE", sentences, dictionaries, (*CHINESE_OPTIONS, "--no-tailor"))


def read_autoie_dev_set(context):
    def parse_labels(row):
        spans = ((span, type_) for type_ in AUTOIE_TYPES for span in row.get(type_, ()))
        return sorted(Label(span["start_position"], span["end_position"] + 1, (type_,)) for span, type_ in spans)

    rows = read_jsonl(context.data_directory / AUTOIE_DIRECTORY / "test/TestLabel.json")
    return [Sentence(row["query"], tuple(parse_labels(row))) for row in rows]


def load_ecommerce_dataset(context):
    sentences = read_labelled_sentences(context.data_directory / ECOMMERCE_PATH.format("train"))
    dictionary_path = write_partial_dictionary(context, "products.csv", sentences)
    return DistantDataset("E-commerce", sentences, [dictionary_path], CHINESE_OPTIONS)


def load_debate_dataset(context):
    texts = Corpus.find(context.debate_paths[:1], language="en", seed=0, max_words=150_000).read_sentences()
    sentences = scores.predict_labels(ner.load(stance=False).tag, list(map(Sentence, texts)))
    dictionary_path = write_partial_dictionary(context, "debates.csv", sentences)
    return DistantDataset("Debates", sentences, [dictionary_path], ("--no-tailor",))


def train_cross_iteration(context, dataset, **settings):
    options = [argument for dictionary in dataset.dictionaries for argument in ("--dictionary", dictionary)]
    name = "-".join(map(str, (dataset.name, *settings.values())))
    corpus_path = write_sentences(context, f"{dataset.name}.jsonl", dataset.sentences)
    arguments = (corpus_path, "--no-core", *options, *dataset.options)
    return train_tagger(context, name, "cross-iteration", *arguments, **settings)


def benchmark_cross_iteration(context):
    rows = []
    for dataset, round_count, test_path in (
        (load_autoie_dataset(context), 6, f"{AUTOIE_DIRECTORY}/valid.txt"),
        (load_ecommerce_dataset(context), 12, ECOMMERCE_PATH.format("test")),
        (load_debate_dataset(context), 6, "gold/europarl-en.jsonl"),
    ):
        gold = read_labelled_sentences(context.data_directory / test_path)
        for method, variant in BAO_VARIANTS.items():
            tagger = train_cross_iteration(context, dataset, rounds=round_count, variant=variant)
            rows.append((dataset.name, method, *evaluate_tagger(tagger, gold)))
    report.print_table("Bao et al.", ("Set", "Method", *F1_COLUMNS), rows)


def benchmark_cross_iteration_settings(context):
    """Compare candidate settings of cross-iteration on the development sets."""
    autoie, pruned = load_autoie_dataset(context), load_ecommerce_dataset(context)
    unpruned = pruned._replace(name="E-commerce, whole dictionary", options=(*CHINESE_OPTIONS, "--no-tailor"))
    autoie_gold = read_autoie_dev_set(context)
    ecommerce_gold = read_labelled_sentences(context.data_directory / ECOMMERCE_PATH.format("dev"))
    tuning = TUNING_SETTINGS | {"epochs": 2}
    rows = []
    for dataset, settings, gold in (
        (autoie, {"rounds": 6}, autoie_gold),
        (autoie, {"rounds": 12}, autoie_gold),
        (autoie, {"rounds": 6} | tuning, autoie_gold),
        (unpruned, {"rounds": 6}, ecommerce_gold),
        (unpruned, {"rounds": 12}, ecommerce_gold),
        (pruned, {"rounds": 12}, ecommerce_gold),
        (pruned, {"rounds": 12} | tuning, ecommerce_gold),
    ):
        tagger = train_cross_iteration(context, dataset, **settings)
        rows.append((dataset.name, settings, *evaluate_tagger(tagger, gold)))
    report.print_table("Cross-iteration on the development sets", ("Set", "Settings", *F1_COLUMNS), rows)


def train_typhoon_variants(context, language, labelled_paths, corpus):
    arguments = (*labelled_paths, "--language", language)
    return {"plain CRF": train_tagger(context, f"{language}-plain CRF", "crf", *arguments)} | {
        name: train_tagger(context, f"{language}-{name}", "typhoon", *arguments, corpus=corpus, **settings)
        for name, settings in TYPHOON_VARIANTS.items()
    }


def train_english_typhoon_variants(context):
    labelled_path = context.data_directory / "gold/un-train.jsonl"
    return train_typhoon_variants(context, "en", [labelled_path], context.debate_paths[0])


def benchmark_typhoon(context):
    kind_directory, gold_directory = context.data_directory / "papers/it-kind", context.data_directory / "gold"
    corpus = ",".join(map(str, sorted((context.data_directory / "corpora/europarl-multilingual/it").iterdir())))
    labelled_paths = [kind_directory / "WN_train.tsv", kind_directory / "ADG_train.tsv"]
    italian_taggers = train_typhoon_variants(context, "it", labelled_paths, corpus)
    english_taggers = train_english_typhoon_variants(context)
    for path, taggers in (
        (kind_directory / "WN_test.tsv", italian_taggers),
        (gold_directory / "europarl-it.jsonl", italian_taggers),
        (gold_directory / "un-eu.jsonl", english_taggers),
        (gold_directory / "europarl-en.jsonl", english_taggers),
        (gold_directory / "europarl-en-lower.jsonl", english_taggers),
    ):
        # KIND has no type MISC, so MISC labels are dropped from the Italian debates.
        supported_types = {type_: type_ for type_ in taggers["plain CRF"].types}
        gold = scores.map_types(read_labelled_sentences(path), supported_types.get)
        rows = [(name, *evaluate_tagger(tagger, gold)) for name, tagger in taggers.items()]
        report.print_table(f"Zanoli et al. on {path.stem}", ("", *F1_COLUMNS), rows)


def benchmark_typhoon_speed(context):
    taggers = train_english_typhoon_variants(context)
    speeches = read_held_out_speeches(context.data_directory.parent)
    names = ("plain CRF", "fast", "all features")
    timings = [[measure_seconds(partial(taggers[name].tag, speeches)) for name in names] for _ in range(REPEAT_COUNT)]
    rates = (f"{count_total_words(speeches) / median(durations):,.0f}" for durations in zip(*timings, strict=True))
    report.print_table("Typhoon's speed", ("", "Words/s"), zip(names, rates, strict=True))


def compute_stage_recalls(tagger, gold):
    """Return the recall of candidate generation on `gold`, and the verifier's recall on the correct candidates."""
    texts = [sentence.text for sentence in gold]
    expected = {(index, label.start, label.end) for index, sentence in enumerate(gold) for label in sentence.labels}
    candidates = tagger.index.find_candidates(tokenize_texts(texts))
    generated = expected & {(candidate.sentence_index, candidate.start, candidate.end) for candidate in candidates}
    predicted = {(index, span.start, span.end) for index, spans in enumerate(tagger.tag(texts)) for span in spans}
    return f"{len(generated) / len(expected):.3f}", f"{len(generated & predicted) / len(generated):.3f}"


def benchmark_masked_verify(context):
    labelled, _, gold = build_title_dataset(context.data_directory)
    seed_size = len(labelled) * 3 // 10
    full_path = write_sentences(context, "titles.jsonl", labelled)
    seed_path = write_sentences(context, "titles-seed.jsonl", labelled[:seed_size])
    unlabelled = [Sentence(sentence.text) for sentence in labelled[seed_size:]]
    unlabelled_path = write_sentences(context, "titles-rest.jsonl", unlabelled)
    runs = {
        "BiLSTM-CRF": ("encoder-crf", full_path, BILSTM_SETTINGS),
        "pretrained encoder-crf": ("encoder-crf", full_path, PRETRAINED_SETTINGS),
        "masked-verify as in the paper": ("masked-verify", full_path, GAO_SETTINGS),
        "pretrained verifier": ("masked-verify", full_path, {"kept_words": 1}),
        "pretrained verifier, no mask": ("masked-verify", full_path, {}),
        "30%, BiLSTM-CRF": ("encoder-crf", seed_path, BILSTM_SETTINGS),
        "30%, no mask": ("masked-verify", seed_path, {}),
        "30%, no mask, bootstrapped": ("masked-verify", seed_path, {"corpus": unlabelled_path}),
    }
    f1_rows, recall_rows = [], []
    for name, (method, path, settings) in runs.items():
        tagger = train_tagger(context, name, method, path, **settings)
        f1_rows.append((name, *evaluate_tagger(tagger, gold)))
        if method == "masked-verify":
            recall_rows.append((name, *compute_stage_recalls(tagger, gold)))
    report.print_table("Gao et al. on long titles", ("", *F1_COLUMNS), f1_rows)
    report.print_table("Recall by stage", ("", "Candidate recall", "Verifier recall"), recall_rows)
    print(f"\n{len(labelled):,} training sentences, {sum(len(sentence.labels) for sentence in gold)} test entities.")


def compute_multiset_f1(tag_texts, rows, text_key):
    """Score `tag_texts` on the column `text_key` of `rows` by (name, type), since ASR output has no gold offsets."""
    texts = [row[text_key] for row in rows]
    counts = []
    for row, text, spans in zip(rows, texts, tag_texts(texts), strict=True):
        predicted = Counter((text[span.start : span.end], span.type) for span in spans)
        expected = Counter((name, type_.partition("-")[0]) for _, _, type_, name in row["label"])
        counts.append([(predicted & expected).total(), predicted.total(), expected.total()])
    bootstrap_metrics = scores.compute_precision_recall_f1(scores.compute_bootstrap_totals(np.array(counts)))
    _, _, f1 = scores.compute_precision_recall_f1(np.sum(counts, axis=0))
    return format_f1(f1, *scores.compute_confidence_interval(bootstrap_metrics[:, 2]))


def compute_mapped_label_f1(tagger, rows):
    """Score the labels that mdistilling maps onto the ASR output: the F1 of a student that fits them exactly."""
    predictions = TaggerWithDictionaries(tagger, Labeller.from_dictionaries()).tag([row["text"] for row in rows])
    sentences = map(map_mentions, predictions, [row["asr"] for row in rows], strict=True)
    return compute_multiset_f1(lambda _: map(scores.extract_spans, sentences), rows, "asr")


def read_chinese_news(context):
    return [
        Sentence(row["text"], tuple(Label(start, end, (type_,)) for start, end, type_, _ in row["label"]))
        for row in read_jsonl(context.data_directory / "papers/zh-msra/dev.jsonl")
    ]


def write_transcript_pairs(context):
    rows = read_jsonl(context.data_directory / "papers/zh-rwcs-ner/ici/unlabel_train_asrtxt.jsonl")
    path = context.work_directory / "pairs.jsonl"
    path.write_text(
        "\n".join(json.dumps({"id": row["key"], "text": row["gold"], "heard": row["text"]}) for row in rows)
    )
    return path


def benchmark_asr_adaptation(context):
    news, pairs_path = read_chinese_news(context), write_transcript_pairs(context)
    news_path = write_sentences(context, "msra.jsonl", news)
    subset_path = write_sentences(context, "msra-part.jsonl", news[:1500])

    def train_on_news(name, method, **settings):
        return train_tagger(context, name, method, news_path, *CHINESE_OPTIONS, **settings)

    def adapt_tagger(name, method, base_name, labelled_path, **settings):
        base = context.work_directory / base_name
        return train_on_news(name, method, base=base, pairs=pairs_path, repeats=1, labelled=labelled_path, **settings)

    baseline = train_on_news("zh-base", "encoder-crf")
    taggers = {"baseline": baseline}
    for method in ("self-training-asr", "mdistilling"):
        taggers[method] = adapt_tagger(f"zh-{method}", method, "zh-base", news_path)
    tuning = TUNING_SETTINGS | {"batch_words": 500}
    schedule = {"epochs": 1, "learning_rate": 0.001, "dropout": 0.1}
    taggers["baseline, tuned"] = train_on_news("zh-tuned", "encoder-crf", **tuning, **schedule)
    tuning |= {"rounds": 1}
    taggers["mdistilling, tuned"] = adapt_tagger("zh-adapted", "mdistilling", "zh-tuned", subset_path, **tuning)
    rows = []
    for name, path in {"DC": "dc/test_example.jsonl", "ICI": "ici/test_example_10.jsonl"}.items():
        test_rows = read_jsonl(context.data_directory / "papers/zh-rwcs-ner" / path)
        for method, tagger in taggers.items():
            rows.append((name, method, *compute_multiset_f1(tagger.tag, test_rows, "asr")))
        rows.append((name, "the baseline's mapped labels", *compute_mapped_label_f1(baseline, test_rows)))
        rows.append((name, "the baseline on the reference text", *compute_multiset_f1(baseline.tag, test_rows, "text")))
    report.print_table("Chinese speech", ("Set", "Method", *F1_COLUMNS), rows)


PARTS = {
    "bao": benchmark_cross_iteration,
    "bao_settings": benchmark_cross_iteration_settings,
    "zanoli": benchmark_typhoon,
    "zanoli_speed": benchmark_typhoon_speed,
    "gao": benchmark_masked_verify,
    "spoken": benchmark_asr_adaptation,
}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, work=WORK_DIRECTORY)
    report.print_environment("torch", "transformers")
    for run_part in arguments.parts:
        run_part(BenchmarkContext(arguments.reference, arguments.work))
