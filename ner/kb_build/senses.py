"""Train the classifiers that select the sense of a name, and write the lists of common words."""

import gzip
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import product
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ner.kb.senses import SENSE_WEIGHTS_FILE, WORD_WEIGHT_UNIT, WORD_WEIGHTS_FILE, get_common_words_path, load_senses
from ner.kb_build.common_words import (
    count_inner_words,
    generate_homograph_examples,
    select_common_words,
    select_german_nouns,
)
from ner.kb_build.sense_examples import read_labelled_mentions
from ner.kb_build.sense_training import train_location_senses
from ner.kb_build.source_lists import read_csv_rows
from ner.kb_build.speech_texts import SpeechText
from ner.languages.language import OFFICIAL_LANGUAGES, Language, read_toml
from ner.linking.sense_features import WORD_POSITIONS, WORD_SENSE

log = logging.getLogger(__name__)

_PHRASES_FILE = Path(__file__).with_name("homograph_phrases.toml")
_REGULARIZATION = 1.0
# A homograph has few features and examples, so each example counts this many times.
_HOMOGRAPH_WEIGHT = 4
_MIN_WEIGHT = 0.05


def build_sense_tables(speeches: Sequence[SpeechText]) -> None:
    """Rewrite the weights of all senses and the lists of common words from those `speeches` that are not held out."""
    german_nouns = select_german_nouns(read_csv_rows(Path(str(files("german_nouns") / "nouns.csv"))))
    mentions = [mention for mention in read_labelled_mentions(speeches) if not mention.speech.is_held_out]
    speeches = [speech for speech in speeches if not speech.is_held_out]
    word_sense_weights: dict[str, float] = {}
    for language in map(Language.from_code, OFFICIAL_LANGUAGES):
        texts = [speech.text for speech in speeches if speech.language == language.code]
        texts += [f", {phrase}" for phrase in read_toml(_PHRASES_FILE).get(language.code, ())]
        counts = count_inner_words(texts)
        # German capitalises all nouns, so letter case does not tell them from names.
        words = select_common_words(counts) | (german_nouns if language.code == "de" else set())
        _write_lines(get_common_words_path(language.code), words)
        log.info("%s: %d common words.", language.code, len(words))
        word_sense_weights |= _fit_weights(_balance_labels(list(generate_homograph_examples(texts, counts, language))))
    write_weights(dict(train_location_senses(mentions, speeches)) | {WORD_SENSE: word_sense_weights})


def write_weights(weights_by_sense: Mapping[str, Mapping[str, float]]) -> None:
    """Write `WORD_WEIGHTS_FILE` from the features that are words, and `SENSE_WEIGHTS_FILE` from the others."""
    columns = list(product(load_senses().ids_by_sense, WORD_POSITIONS))
    lines, units_by_key = [], defaultdict[str, list[int]](lambda: [0] * len(columns))
    for sense, weights in weights_by_sense.items():
        for feature, weight in ((feature, weight) for feature, weight in weights.items() if abs(weight) >= _MIN_WEIGHT):
            position, separator, key = feature.partition("~")
            if separator and position in WORD_POSITIONS:
                units_by_key[key][columns.index((sense, position))] = round(weight / WORD_WEIGHT_UNIT)
            else:
                lines.append(f"{sense}\t{feature}\t{weight:.2f}")
    _write_lines(SENSE_WEIGHTS_FILE, lines)
    _write_lines(WORD_WEIGHTS_FILE, (f"{key}\t{' '.join(map(str, units))}" for key, units in units_by_key.items()))


def _fit_weights(examples: Sequence[tuple[list[str], bool, float]]) -> dict[str, float]:
    """Return the weights of a logistic regression on `examples`, each with its features, label and sample weight."""
    if not examples:
        return {}
    features, labels, sample_weights = zip(*examples, strict=True)
    vectorizer, model = DictVectorizer(), LogisticRegression(alpha=_REGULARIZATION, fit_intercept=False, max_iter=500)
    model.fit(vectorizer.fit_transform(dict.fromkeys(names, 1) for names in features), labels, sample_weights)
    return dict(zip(vectorizer.feature_names_, model.coef_[0], strict=True))


def _balance_labels(examples: Sequence[tuple[str, list[str], bool]]) -> list[tuple[list[str], bool, float]]:
    """Give both labels of each word the total weight of the rarer one, so that only the context is learned."""
    counts = Counter((word, label) for word, _, label in examples)
    return [
        (features, label, _HOMOGRAPH_WEIGHT * min(1, counts[word, not label] / counts[word, label]))
        for word, features, label in examples
    ]


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress("\n".join(sorted(lines)).encode(), mtime=0))
