"""Measure the stance model on labelled sentences, on translations, and on a warehouse.

python benchmarks/stance.py REFERENCE [PART...] --warehouse DIR [--teacher DIR]

The warehouse must be the first run on REFERENCE/data/corpora/ep-cre-2021-2023.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import report
from sklearn.metrics import f1_score

import ner
from ner.kb_build.corpora import Corpora
from ner.languages import OFFICIAL_LANGUAGES
from ner.stance.loading import find_stance_model, load_stance_scorer
from ner.stance.scoring import compute_label_indices
from ner.tagger.loading import resolve_model_directory
from ner.training.stance.examples import UNLABELLED, build_examples
from ner.training.stance.labelled_files import read_stance_labels
from ner.warehouse.store import Warehouse

DEBATE_LABELS_PATH = Path(__file__).parents[1] / "conf/recipes/stance-test.csv.gz"
NLI_MODEL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
NLI_HYPOTHESES = tuple(f"The attitude towards {{}} is {label}." for label in ("negative", "neutral", "positive"))
LEXICON_WINDOW_WORDS = 10
# VADER's documented threshold.
LEXICON_NEUTRAL_LIMIT = 0.05
MAX_PAIRS_PER_LANGUAGE = 1500


def compute_macro_f1(expected, predicted):
    return f"{f1_score(expected, predicted, average='macro'):.3f}"


def predict_with_model(choice, labels_by_text):
    """Return the expected and the predicted label indices."""
    examples = list(build_examples(labels_by_text))
    expected = np.concatenate([example.label_indices for example in examples])
    scores = load_stance_scorer(find_stance_model(choice), "cpu").score_sentences([item.sentence for item in examples])
    return expected[expected != UNLABELLED], compute_label_indices(scores)[expected != UNLABELLED]


def predict_with_lexicon(targets):
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyzer = SentimentIntensityAnalyzer()
    for text, label in targets:
        words = text[: label.start].split()[-LEXICON_WINDOW_WORDS:] + text[label.end :].split()[:LEXICON_WINDOW_WORDS]
        score = analyzer.polarity_scores(" ".join(words))["compound"]
        yield 1 + (score >= LEXICON_NEUTRAL_LIMIT) - (score <= -LEXICON_NEUTRAL_LIMIT)


def predict_with_nli(targets):
    """Yield the label whose hypothesis the sentence entails most. The names are not masked."""
    import torch
    import transformers

    from ner.tagger.devices import select_dtype
    from ner.tagger.transformer import load_pretrained_model

    directory = resolve_model_directory(NLI_MODEL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    model = load_pretrained_model(
        transformers.AutoModelForSequenceClassification, directory, "cpu", select_dtype("cpu")
    )
    for text, label in targets:
        hypotheses = [hypothesis.format(text[label.start : label.end]) for hypothesis in NLI_HYPOTHESES]
        inputs = tokenizer([text] * len(hypotheses), hypotheses, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            yield int(model(**inputs).logits.softmax(1)[:, model.config.label2id["entailment"]].argmax())


def read_gold_sets(arguments):
    directory = arguments.reference / "data/gold/stance"
    sets = {name: read_stance_labels(directory / f"{name}.jsonl", []) for name in ("politicians", "countries-en")}
    english = {text: labels for text, labels in sets["politicians"].items() if text.language == "en"}
    return sets | {"politicians, English": english}


def measure_accuracy(arguments):
    sets = read_gold_sets(arguments) | {
        "debates": read_stance_labels(DEBATE_LABELS_PATH, [Warehouse(arguments.warehouse)])
    }
    rows = []
    for name, choice in {"Bundled model": True, "Teacher": arguments.teacher}.items():
        if choice:
            results = {set_name: predict_with_model(choice, labels) for set_name, labels in sets.items()}
            rows.append([name, *(compute_macro_f1(*result) for result in results.values())])
            expected, predicted = results["debates"]
            error_rate, sign_error_rate = np.mean(expected != predicted), np.mean(abs(expected - predicted) == 2)
            print(f"{name}: of {len(expected):,} debate labels, {error_rate:.1%} differ, {sign_error_rate:.1%} in sign")
    report.print_table("Macro-F1", ["Model", *sets], rows)


def measure_baselines(arguments):
    """Only the English sentences are scored, since the lexicon is English."""
    sets = read_gold_sets(arguments)
    del sets["politicians"]
    rows = []
    for name, predict_labels in {"VADER in a window": predict_with_lexicon, "Zero-shot NLI": predict_with_nli}.items():
        rows.append([name])
        for labels_by_text in sets.values():
            targets = [(text, label) for (text, _), labels in labels_by_text.items() for label in labels]
            rows[-1].append(
                compute_macro_f1([label.label_index for _, label in targets], list(predict_labels(targets)))
            )
    report.print_table("Macro-F1 of the baselines", ["Model", *sets], rows)


def group_labels_by_entity(mentions):
    labels_by_id = defaultdict(list)
    for mention in mentions:
        if mention.entity_id:
            labels_by_id[mention.entity_id].append(mention.stance_label)
    return labels_by_id


def measure_translations(arguments):
    """The mentions of an entity are paired in order, if both versions of a paragraph have equally many."""
    annotator, corpora = ner.load(), Corpora(arguments.reference / "data/corpora", is_held_out_split=True)
    rows = []
    for language in sorted(set(OFFICIAL_LANGUAGES) - {"en"}):
        pairs = [pair for speech in corpora.read_speech_pairs(language) for pair in split_paragraphs(speech)]
        if not pairs:
            continue
        english_texts, translations = zip(*pairs[:: -(-len(pairs) // MAX_PAIRS_PER_LANGUAGE)], strict=True)
        matches = []
        for results in zip(annotator.tag(english_texts, "en"), annotator.tag(translations, language), strict=True):
            english, translated = map(group_labels_by_entity, results)
            for entity_id, labels in english.items():
                if len(labels) == len(translated[entity_id]):
                    matches += map(str.__eq__, labels, translated[entity_id], strict=False)
        rows.append([language, f"{len(matches):,}", f"{np.mean(matches):.1%}"])
    report.print_table("The same label as in English", ["Language", "Mentions", "Share"], rows)


def split_paragraphs(pair):
    english, translated = (text.split("\n") for text in pair[:2])
    return zip(english, translated, strict=True) if len(english) == len(translated) else ()


def measure_warehouse(arguments):
    query = """SELECT target, period, stance, low, high
        FROM estimate_stance(['Ukraine', 'Russia'], since => 2022, until => 2023)"""
    result = ner.sql(query, arguments.warehouse)
    report.print_table("Mean stance", result.columns, result.itertuples(index=False))
    query = "SELECT seconds['stance'], epoch(finished_at - started_at) FROM runs WHERE number = 1"
    [(stance_seconds, total_seconds)] = ner.sql(query, arguments.warehouse).itertuples(index=False)
    overhead_ratio = stance_seconds / (total_seconds - stance_seconds)
    print(f"\nStance took {stance_seconds:.0f} s of {total_seconds:.0f} s, so it added {overhead_ratio:.0%}.")


PARTS = {
    "accuracy": measure_accuracy,
    "baselines": measure_baselines,
    "translations": measure_translations,
    "warehouse": measure_warehouse,
}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, warehouse=Path("warehouse"), teacher="")
    for measure_part in arguments.parts:
        measure_part(arguments)
