"""The accuracy of every model and peer on the development sets, by the reference scorer.

python benchmarks/accuracy.py REFERENCE [PART...] [--work DIR]

Trained models are cached in DIR.
"""

import re
import runpy
import sys
from collections import Counter
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path

import numpy as np
import peers
import report

import ner
from ner.annotation.merging import label_and_merge_batch
from ner.cli.main import main as run_plenary
from ner.dictionary.bundled import load_core_dictionary
from ner.dictionary.labelling import Labeller
from ner.dictionary.sources.loading import read_dictionaries
from ner.evaluation import scores
from ner.evaluation.readers import read_labelled_sentences
from ner.text.tokens import tokenize_texts
from ner.training.corpus import Corpus

DATASET_NAMES = ("europarl-en", "europarl-en-lower", "un-eu", "spoken-en")
METHOD_DATASET_NAMES = ("un-eu", "europarl-en")
ENTITY_TYPES = ("LOC", "MISC", "ORG", "PER")
METRIC_HEADERS = ("F1", "95% interval", "F1 on rare names")
WORK_DIRECTORY = Path("benchmarks.work")
RECIPE_DIRECTORY = Path(__file__).parents[1] / "conf" / "recipes"


def build_prediction_rows(rows, spans_by_row):
    """Return `rows` with `spans_by_row` as their entities, in the reference scorer's format."""
    return [
        row | {"entities": [span._asdict() | {"text": row["text"][span.start : span.end]} for span in spans]}
        for row, spans in zip(rows, spans_by_row, strict=True)
    ]


class BenchmarkContext:
    """The data and scorer in `reference_directory`, and a cache of built artifacts in `work_directory`."""

    def __init__(self, reference_directory, work_directory):
        self.data_directory, self.work_directory = reference_directory / "data", work_directory
        work_directory.mkdir(parents=True, exist_ok=True)
        self.reference_scorer = runpy.run_path(str(reference_directory / "tools/score.py"))
        read_rows = self.reference_scorer["read"]
        self.gold = {name: read_rows(self.data_directory / f"gold/{name}.jsonl") for name in DATASET_NAMES}
        self.members_path = self.data_directory / "gazetteers/meps/meps_all_utf8.csv"
        self.debate_paths = [self.data_directory / "corpora/europarl-en", self.data_directory / "gold/un-train.jsonl"]

    def compute_metrics(self, tag_texts, dataset_name):
        """Return the F1 of `tag_texts` on `dataset_name`, its 95% interval, and F1 without the top 10 names."""
        rows = self._predict_rows(tag_texts, dataset_name)
        result = self.reference_scorer["score"](self.gold[dataset_name], rows)
        counts = [
            [(expected & predicted).total(), predicted.total(), expected.total()]
            for expected, predicted in self._build_multisets(dataset_name, rows)
        ]
        _, _, f1_samples = scores.compute_precision_recall_f1(scores.compute_bootstrap_totals(np.array(counts))).T
        low, high = scores.compute_confidence_interval(f1_samples)
        return f"{result['f1']:.3f}", f"{low:.2f} to {high:.2f}", f"{result['f1_rare']:.3f}"

    def compute_unseen_name_recall(self, dictionary_names, tag_texts, dataset_name):
        """Return the support and the recall of `tag_texts` on `dataset_name`, for names outside `dictionary_names`."""
        correct_count = gold_count = 0
        for expected, predicted in self._build_multisets(dataset_name, self._predict_rows(tag_texts, dataset_name)):
            unseen_names = Counter({key: count for key, count in expected.items() if key[0] not in dictionary_names})
            correct_count += (unseen_names & predicted).total()
            gold_count += unseen_names.total()
        return gold_count, f"{correct_count / gold_count:.2f}"

    def build_artifact(self, name, *command):
        """Return the path of the artifact `name`. If it is not cached, build it with the subcommand `command`."""
        path = self.work_directory / name
        with redirect_stdout(sys.stderr):
            if not path.exists() and run_plenary([*map(str, command), "--out", str(path)]):
                raise SystemExit(f"Building {path} with `plenary {command[0]}` failed.")
        return path

    def train_model(self, name, recipe, *options):
        """Return the path of the model `name`. If it is not cached, train it with `recipe` and `options`."""
        recipe_path = RECIPE_DIRECTORY / f"{recipe}.toml"
        return self.build_artifact(name, "train", *options, "--recipe", recipe_path, "--data", self.data_directory)

    def write_lowercase_debates(self):
        """Return the path of a million words of debates in lower case without punctuation."""
        path = self.work_directory / "lower.txt"
        if not path.exists():
            sentences = Corpus.find(self.debate_paths[:1], language="en", seed=0, max_words=1_000_000).read_sentences()
            path.write_text("\n".join(" ".join(re.findall(r"[\w'-]+", text.lower())) for text in sentences))
        return path

    def _predict_rows(self, tag_texts, dataset_name):
        rows = self.gold[dataset_name]
        return build_prediction_rows(rows, tag_texts([row["text"] for row in rows]))

    def _build_multisets(self, dataset_name, predicted_rows):
        """Yield the expected and the predicted entities of each row as a pair of `Counter`s."""
        for gold_row, predicted_row in zip(self.gold[dataset_name], predicted_rows, strict=True):
            if "names" in gold_row:
                get_keys = self.reference_scorer["names"]
                expected, predicted = gold_row["names"], [entity["text"] for entity in predicted_row["entities"]]
            else:
                get_keys = self.reference_scorer["spans"]
                expected, predicted = gold_row["entities"], predicted_row["entities"]
            yield Counter(get_keys(gold_row, expected)), Counter(get_keys(gold_row, predicted))


def cache_results(tag_texts):
    tag_with_cache = cache(lambda texts: tag_texts(list(texts)))
    return lambda texts: tag_with_cache(tuple(texts))


def tag_with_core_dictionary(tag_texts, texts):
    labeller = Labeller.from_dictionaries(load_core_dictionary())
    return label_and_merge_batch(tokenize_texts(texts), tag_texts(texts), labeller, ENTITY_TYPES)


def load_tag_function(model_path):
    """Return the tagging function of the model at `model_path`, without dictionaries."""
    return ner.load(model_path, stance=False).get_tagger("en").tag


def score_taggers(context, taggers, dataset_names):
    return [
        (dataset_name, tagger_name, *context.compute_metrics(tag_texts, dataset_name))
        for dataset_name in dataset_names
        for tagger_name, tag_texts in taggers.items()
    ]


def evaluate_bundled_model(context):
    annotator, bert, spacy = (
        ner.load(stance=False),
        cache_results(peers.tag_with_bert),
        cache_results(peers.tag_with_spacy),
    )
    taggers = {
        "Plenary": annotator.tag,
        "its network alone": annotator.get_tagger("en").tag,
        "its dictionary alone": lambda texts: annotator.tag_without_model(texts, "en"),
        "bert-base-NER": bert,
        "bert-base-NER with our dictionary": partial(tag_with_core_dictionary, bert),
        "spaCy sm": spacy,
        "spaCy sm with our dictionary": partial(tag_with_core_dictionary, spacy),
    }
    rows = score_taggers(context, taggers, DATASET_NAMES)
    report.print_table("The bundled model", ("Set", "Tool", *METRIC_HEADERS), rows)

    normalize_name, dictionaries = context.reference_scorer["plain"], read_dictionaries(["core", context.members_path])
    dictionary_names = {normalize_name(entry.name) for dictionary in dictionaries for entry in dictionary}
    tagger_names, rows = ("Plenary", "bert-base-NER", "spaCy sm"), []
    for dataset_name in DATASET_NAMES:
        results = [
            context.compute_unseen_name_recall(dictionary_names, taggers[name], dataset_name) for name in tagger_names
        ]
        gold_counts, recalls = zip(*results, strict=True)
        rows.append((dataset_name, gold_counts[0], *recalls))
    report.print_table("Recall on names that are in no dictionary", ("Set", "Names", *tagger_names), rows)


def evaluate_training_methods(context):
    autoner = ner.load(context.train_model("autoner", "autoner"), dictionaries=[context.members_path], stance=False)
    plain_crf_path = context.train_model("crf-plain", "crf", "--set", "parts_of_speech=false")
    taggers = {
        "autoner, its network alone": autoner.get_tagger("en").tag,
        "autoner with its dictionaries": autoner.tag,
        "those dictionaries alone": lambda texts: autoner.tag_without_model(texts, "en"),
        "crf on un-train": load_tag_function(context.train_model("crf", "crf")),
        "crf without parts of speech": load_tag_function(plain_crf_path),
    }
    rows = score_taggers(context, taggers, METHOD_DATASET_NAMES)
    report.print_table("Other methods", ("Set", "Method", *METRIC_HEADERS), rows)


def evaluate_on_bc5cdr(context):
    directory = context.data_directory / "papers/autoner-bc5cdr"
    gold = read_labelled_sentences(directory / "truth_test.ck")
    autoner = ner.load(
        context.train_model("bc5cdr", "bc5cdr"), dictionaries=[directory / "dict_core.txt"], stance=False
    )
    taggers = {
        "autoner, its network alone": autoner.get_tagger("en").tag,
        "autoner with its dictionary": autoner.tag,
        "the dictionary alone": lambda texts: autoner.tag_without_model(texts, "en"),
    }
    rows = []
    for name, tag_texts in taggers.items():
        score = scores.compute_scores(gold, scores.predict_labels(tag_texts, gold))["micro"]
        interval = f"{score.f1_low:.3f} to {score.f1_high:.3f}"
        rows.append((name, f"{score.precision:.3f}", f"{score.recall:.3f}", f"{score.f1:.3f}", interval))
    report.print_table("BC5CDR test", ("", "Precision", "Recall", "F1", "95% interval"), rows)


def evaluate_noise_levels(context):
    """Autoner is trained on the text of each noise level. The CRF is trained once, on the UN labels."""
    europarl_path, un_path = context.debate_paths
    noise_levels = {
        "UN speeches": (un_path, "un-eu"),
        "written debates": (europarl_path, "europarl-en"),
        "lower-case text": (context.write_lowercase_debates(), "europarl-en-lower"),
    }
    crf, rows = load_tag_function(context.train_model("crf", "crf")), []
    for level, (corpus_path, dataset_name) in noise_levels.items():
        # As in the paper, each corpus is truncated to the same size.
        options = (corpus_path, "--set", "words=100000", "--set", "epochs=10")
        autoner = load_tag_function(context.train_model(f"autoner-{dataset_name}", "autoner", *options))
        taggers = {"autoner": autoner, "crf from un-train": crf}
        rows += [(level, *row) for row in score_taggers(context, taggers, [dataset_name])]
    report.print_table("Three levels of noise", ("Text", "Set", "Method", *METRIC_HEADERS), rows)


def evaluate_dictionary_configurations(context):
    """Compare which lists are typed and which are `unknown`. `unknown_capitals=false` isolates the lists' effect."""
    corpus_options = [argument for path in context.debate_paths for argument in ("--corpus", path)]

    def build_dictionary(name, *arguments):
        return context.build_artifact(f"{name}.parquet", "dictionary", "build", *arguments, *corpus_options)

    list_directory = context.data_directory / "gazetteers/illinois-wikipedia-lists"
    titles_path = context.data_directory / "corpora/eurlex-summaries/titles.tsv"
    gazetteer_path = build_dictionary("gazetteers", list_directory / "places", list_directory / "organisations")
    eu_path = build_dictionary("eu", "core", context.members_path, titles_path)
    mined_path = build_dictionary("mined", eu_path, gazetteer_path, "--mine")
    sources_by_configuration = {
        "all lists typed, nothing unknown": [eu_path, gazetteer_path],
        "all lists typed, mined phrases unknown": [mined_path],
        "gazetteers typed, EU lists unknown": [gazetteer_path, f"unknown={eu_path}"],
        "EU lists typed, mined phrases and gazetteers unknown": [eu_path, f"unknown={mined_path}"],
    }
    rows = []
    for index, (configuration, sources) in enumerate(sources_by_configuration.items()):
        options = [argument for source in sources for argument in ("--dictionary", source)]
        options += ["--no-core", "--no-tailor", "--set", "unknown_capitals=false", "--set", "words=300000"]
        tag_texts = load_tag_function(context.train_model(f"arrangement-{index}", "autoner", *options))
        rows += score_taggers(context, {configuration: tag_texts}, METHOD_DATASET_NAMES)
    report.print_table("Dictionary configurations for autoner", ("Set", "Configuration", *METRIC_HEADERS), rows)


PARTS = {
    "bundled": evaluate_bundled_model,
    "methods": evaluate_training_methods,
    "biomedical": evaluate_on_bc5cdr,
    "noise": evaluate_noise_levels,
    "arrangements": evaluate_dictionary_configurations,
}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, work=WORK_DIRECTORY)
    report.print_environment("torch", "transformers", "spacy")
    for run_part in arguments.parts:
        run_part(BenchmarkContext(arguments.reference, arguments.work))
