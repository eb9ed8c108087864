"""Speech recognition metrics: word error rate, character error rate and named-entity accuracy."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from ner.errors import PlenaryError
from ner.evaluation.annotation_exports import LABEL_KEYS, parse_labelled_record
from ner.io.documents import parse_json_records
from ner.io.files import read_lines
from ner.text.tokens import split_words


class TranscriptScore(NamedTuple):
    """Recognition metrics. The field names are printed by `plenary evaluate transcripts`."""

    word_error_rate: float
    character_error_rate: float
    # The ratio of reference names that occur unchanged in the hypothesis; None if the reference has no names.
    named_entity_accuracy: float | None


def split_normalized_words(text: str) -> list[str]:
    """Split `text` into words without case or punctuation. Numbers are not normalized: "two" differs from "2"."""
    normalized = re.sub(r"['’]|(?<=\w)\.(?=\w)", "", unicodedata.normalize("NFKC", text).casefold())
    return [word for word in split_words(normalized) if word[0].isalnum()]


def score_transcripts(
    references: Sequence[str], hypotheses: Sequence[str], names: Sequence[Sequence[str]]
) -> TranscriptScore:
    """Score `hypotheses` against `references`. `names` has a list of entity names per reference."""
    words = [list(map(split_normalized_words, texts)) for texts in (references, hypotheses)]
    characters = [list(map("".join, word_lists)) for word_lists in words]
    name_count = sum(map(len, names))
    accuracy = sum(map(_count_recognised_names, names, hypotheses, strict=True)) / name_count if name_count else None
    return TranscriptScore(_compute_error_rate(*words), _compute_error_rate(*characters), accuracy)


def score_transcript_files(reference_path: Path, hypothesis_path: Path) -> TranscriptScore:
    """Score the JSON records in `hypothesis_path` against those with the same ids in `reference_path`."""
    references, hypotheses = _read_records_by_id(reference_path), _read_records_by_id(hypothesis_path)
    if unmatched_ids := references.keys() ^ hypotheses.keys():
        raise PlenaryError(f"The two files must contain the same ids, but only one has the id {min(unmatched_ids)}.")
    names = [_extract_names(record, f"{reference_path}, id {id_}") for id_, record in references.items()]
    reference_texts = [record["text"] for record in references.values()]
    return score_transcripts(reference_texts, [hypotheses[id_]["text"] for id_ in references], names)


def _read_records_by_id(path: Path) -> dict[str, dict[str, Any]]:
    records = {}
    for line_number, record in parse_json_records(read_lines(path), str(path)):
        if (id_ := str(record.get("id", line_number))) in records:
            raise PlenaryError(f"{path}, line {line_number}: the id {id_} occurs twice.")
        records[id_] = record
    return records


def _extract_names(record: dict[str, Any], location: str) -> list[str]:
    """Return the list under "names" in `record`, or else the texts of its labelled spans."""
    if record.get("names"):
        return list(record["names"])
    sentence = parse_labelled_record(record if record.keys() & LABEL_KEYS else record | {"entities": []}, location)
    return [sentence.text[label.start : label.end] for label in sentence.labels]


def _compute_error_rate(references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]]) -> float:
    return sum(map(Levenshtein.distance, references, hypotheses, strict=True)) / max(sum(map(len, references)), 1)


def _count_recognised_names(names: Sequence[str], hypothesis: str) -> int:
    def pad_words(text: str) -> str:
        return "".join(f" {word} " for word in split_normalized_words(re.sub(r"['’]s\b", "", text)))

    padded_hypothesis = pad_words(hypothesis)
    return sum(min(count, padded_hypothesis.count(name)) for name, count in Counter(map(pad_words, names)).items())
