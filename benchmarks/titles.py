"""Build a dataset of long titles of acts in debates, with distant labels."""

import csv
import re
from bisect import bisect_left
from collections import Counter
from itertools import pairwise

from ner.languages import ENGLISH
from ner.records import Label, Sentence, Speech
from ner.sources import europarl
from ner.text.sentences import split_sentences
from ner.training.sampling import hash_to_unit_interval

ACT_PATTERN = re.compile(
    r"\b(?:[Dd]irective|[Rr]egulation|Decision|Convention|Agreement) (?:on|concerning|establishing|laying down) "
)
CLAUSE_PATTERN = re.compile(r"[\w '-]+(?=[,.;:]| \()")
ACT_WORD_PATTERN = re.compile("irective|egulation|onvention")
MIN_SUBJECT_WORDS, MAX_SUBJECT_WORDS = 2, 20
# The upper bounds of the training split and the development split, in the unit interval.
SPLIT_BOUNDS = (0.55, 0.7)
# This gives about as many sentences without a title as with one.
NEGATIVE_SAMPLE_RATE = 0.05


def build_title_dataset(data_directory):
    """Return the training, development and test sentences from `data_directory`. No title occurs in two splits.

    A sentence with a title whose subject is not in `_collect_subjects` is omitted.
    """
    paths = sorted(data_directory.glob("corpora/europarl-en/*/*"))
    speeches = [record for path in paths for record in europarl.read_records(path) if isinstance(record, Speech)]
    sentences = sorted({sentence for speech in speeches for sentence in split_sentences(speech.text)})
    subjects = _collect_subjects(data_directory, speeches, sentences)
    splits = [], [], []
    for sentence in sentences:
        labelled_titles = [_label_title(sentence, act, subjects) for act in ACT_PATTERN.finditer(sentence)]
        if not labelled_titles:
            if ACT_WORD_PATTERN.search(sentence) and hash_to_unit_interval(sentence, 1) < NEGATIVE_SAMPLE_RATE:
                splits[_select_split(sentence)].append(Sentence(sentence))
        elif all(labelled_titles):
            labels, split_indices = zip(*labelled_titles, strict=True)
            if len(set(split_indices)) == 1 and all(left.end <= right.start for left, right in pairwise(labels)):
                splits[split_indices[0]].append(Sentence(sentence, labels))
    return [sorted(split, key=lambda sentence: hash_to_unit_interval(sentence.text, 2)) for split in splits]


def _collect_subjects(data_directory, speeches, sentences):
    """Return the procedure titles, the agenda titles, and the phrases that twice end a clause after "Directive on"."""
    with (data_directory / "gazetteers/ep-procedure-titles/titles.csv").open() as file:
        titles = [row["title"] for row in csv.DictReader(file)] + [speech.agenda_title or "" for speech in speeches]
    clause_counts = Counter(
        clause[0].lower()
        for sentence in sentences
        for act in ACT_PATTERN.finditer(sentence)
        if (clause := CLAUSE_PATTERN.match(sentence, act.end()))
    )
    subjects = {article + re.sub(r" ?[(*].*", "", title).lower() for title in titles for article in ("", "the ")}
    return subjects | {clause for clause, count in clause_counts.items() if count > 1}


def _label_title(sentence, act, subjects):
    """Return the label and the split index of the longest title that starts with the match `act`, or None."""
    remainder = sentence[act.end() :]
    word_ends = [word.end() for word in re.finditer(r"[\w'-]+", remainder)]
    for end in reversed(word_ends[MIN_SUBJECT_WORDS - 1 : MAX_SUBJECT_WORDS]):
        subject = remainder[:end].lower()
        if subject in subjects and subject.split()[-1] not in ENGLISH.words.stop:
            # Titles with the same first two content words are variants, and go into the same split.
            content_words = [word for word in subject.split() if word not in ENGLISH.words.stop]
            return Label(act.start(), act.end() + end, ("LAW",)), _select_split(" ".join(content_words[:2]))
    return None


def _select_split(key):
    return bisect_left(SPLIT_BOUNDS, hash_to_unit_interval(key, 0))
