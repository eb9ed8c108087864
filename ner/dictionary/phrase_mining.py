"""Mine quality phrases, candidates for names of unknown type, as in AutoPhrase (Shang et al. 2018).

A tree ensemble, trained with the seed dictionary's names as positive examples, scores the frequent n-grams. The corpus
is then segmented with the high-scoring n-grams, and those that occur only inside longer ones are dropped.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from math import log

import numpy as np

from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.labelling import Labeller, count_matches
from ner.errors import PlenaryError
from ner.languages import ENGLISH

# Applies a counting function to every batch of a corpus's sentences, and returns the sums that reach a minimum.
CorpusCounter = Callable[[Callable[[list[str]], Counter[str]], int], dict[str, int]]

_MAX_NGRAM_LENGTH = 6
_MIN_QUALITY = 0.5
_STOP_WORDS = ENGLISH.words.stop
_MIN_POSITIVE_EXAMPLES = 5
_WORD_PATTERN = r"[^\W_]+(?:-[^\W_]+)*"
_WORD_SEQUENCE_PATTERN = re.compile(rf"{_WORD_PATTERN}(?: {_WORD_PATTERN})*")


def mine_phrases(count_in_corpus: CorpusCounter, seed_dictionary: Dictionary, *, min_count: int) -> Dictionary:
    """Return the quality phrases that occur at least `min_count` times and are not names in `seed_dictionary`."""
    # scikit-learn is in the extra "training", and corpus sampling imports this module without it.
    from sklearn.ensemble import ExtraTreesClassifier

    counts = count_in_corpus(count_ngrams, min_count)
    names = set(seed_dictionary.table.filter(seed_dictionary.table["type"].is_valid())["name"].to_pylist())
    candidates = sorted(phrase for phrase in counts if not phrase[0].isdigit())
    is_name = np.array([phrase in names for phrase in candidates])
    if is_name.sum() < _MIN_POSITIVE_EXAMPLES:
        raise PlenaryError(
            f"Phrase mining needs {_MIN_POSITIVE_EXAMPLES} dictionary names that occur at least --min-count "
            f"{min_count} times in the corpus, but only {is_name.sum():.0f} do."
        )
    # Negative examples include some names. Large leaves and averaging make the ensemble robust to this label noise.
    classifier = ExtraTreesClassifier(min_samples_leaf=10, class_weight="balanced", random_state=0, n_jobs=-1)
    features = np.array(list(_compute_features(candidates, counts)))
    scores = classifier.fit(features, is_name).predict_proba(features)[:, -1]
    phrases = [candidates[index] for index in np.flatnonzero((scores >= _MIN_QUALITY) & ~is_name)]
    segmenter = Labeller.from_dictionaries(_build_dictionary([*phrases, *sorted(names & counts.keys())]))
    segment_counts = count_in_corpus(partial(count_matches, segmenter), min_count)
    return _build_dictionary(phrase for phrase in phrases if phrase in segment_counts)


def count_ngrams(sentences: list[str]) -> Counter[str]:
    """Count the n-grams in `sentences` that cross no punctuation, and neither start nor end with a stop word."""
    counts: Counter[str] = Counter()
    for sentence in sentences:
        for match in _WORD_SEQUENCE_PATTERN.finditer(sentence):
            words = match[0].split(" ")
            # The first word of a sentence is skipped, because its capitalisation is uninformative.
            first_index = 0 if match.start() else 1
            boundaries = [index for index in range(first_index, len(words)) if words[index].lower() not in _STOP_WORDS]
            for boundary_index, start in enumerate(boundaries):
                ends = boundaries[boundary_index : boundary_index + _MAX_NGRAM_LENGTH]
                counts.update(" ".join(words[start : end + 1]) for end in ends if end - start < _MAX_NGRAM_LENGTH)
    return counts


def _compute_features(candidates: list[str], counts: Mapping[str, int]) -> Iterator[list[float]]:
    # For each n-gram, the highest count of an n-gram that extends it by one word.
    extension_counts: Counter[str] = Counter()
    for phrase, count in counts.items():
        for part in (phrase.partition(" ")[2], phrase.rpartition(" ")[0]):
            extension_counts[part] = max(extension_counts[part], count)
    for phrase in candidates:
        count, words = counts[phrase], phrase.split(" ")
        content_words = [word for word in words if word.lower() not in _STOP_WORDS]
        word_counts = [counts.get(word, count) for word in content_words]
        yield [
            log(count),
            len(words),
            # Concordance: the fraction of its words' occurrences that are inside the phrase.
            count / min(word_counts),
            count / max(word_counts),
            # Informativeness.
            len(content_words) / len(words),
            sum(word != word.lower() for word in content_words) / len(content_words),
            count / (count + counts.get(phrase.lower(), 0)),
            sum(map(len, content_words)) / len(content_words),
            # Completeness.
            extension_counts[phrase] / count,
        ]


def _build_dictionary(phrases: Iterable[str]) -> Dictionary:
    return Dictionary.from_entries(Entry(phrase, None, "mined") for phrase in phrases)
