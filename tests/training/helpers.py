"""Synthetic data and command-line helpers for the training tests."""

import json
import random

import ner
from ner.evaluation.readers import read_labelled_sentences
from ner.evaluation.scores import compute_scores, predict_labels


def generate_names(name_count):
    rng = random.Random(0)
    return ["".join(rng.choices("abdeiklmnorstu", k=6)).title() for _ in range(name_count)]


SHIP_NAMES, PORT_NAMES = generate_names(80)[:40], generate_names(80)[40:]
UNSEEN_TEXT = "we sailed on Zorvan to the port of Quillet ."
HAN_CHARACTERS = [chr(0x6C00 + offset) for offset in range(20)]
SUBJECT_WORDS = "fish ships ports nets quotas crews coasts".split()


def generate_chinese_names(name_count, length):
    rng = random.Random(0)
    return ["".join(rng.sample(HAN_CHARACTERS, length)) for _ in range(name_count)]


def build_chinese_news(names):
    """Return two rows per name for `format_labelled_rows`: one context with a label and one without."""
    return [row for name in names for row in [("去了", name, "。"), (f"看见{name}", "", "。")]]


def format_jsonl(records):
    return "\n".join(map(json.dumps, records))


def format_labelled_rows(rows):
    """Return JSON lines for `rows` of (prefix, name, suffix). A non-empty name is labelled with the type X."""
    return format_jsonl(
        {"text": prefix + name + suffix, "label": [[len(prefix), len(prefix + name), "X"]] if name else []}
        for prefix, name, suffix in rows
    )


def format_settings(**settings):
    return [argument for name, value in settings.items() for argument in ("--set", f"{name}={value}")]


def build_autoner_command(data_directory, **settings):
    data_arguments = (data_directory / "train.jsonl", "--dictionary", data_directory / "names.csv", "--no-core")
    options = format_settings(embeddings=data_directory / "vectors.txt", width=32, batch_words=100, **settings)
    return ("train", *data_arguments, "--method", "autoner", *options)


def predict_entities(tagger, text=UNSEEN_TEXT):
    """Return the name and type of every entity that `tagger` finds in `text`."""
    return [(text[span.start : span.end], span.type) for span in tagger.tag([text])[0]]


def compute_f1(model_directory, gold_path):
    gold = read_labelled_sentences(gold_path)
    return compute_scores(gold, predict_labels(ner.load(model_directory).get_tagger("en").tag, gold))["micro"].f1
