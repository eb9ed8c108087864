"""Parsing of the JSON records exported by doccano, Label Studio, Prodigy and `plenary tag`."""

from typing import Any

from ner.errors import PlenaryError
from ner.evaluation.offsets import validate_offset_unit
from ner.records import Label, Sentence

LABEL_KEYS = ("entities", "label", "labels", "spans", "annotations", "ner")


def is_skipped_or_rejected(record: dict[str, Any]) -> bool:
    """Return whether the annotator skipped or rejected `record`, in which case its labels are undefined, not empty."""
    is_skipped = "data" in record and not any(map(_is_completed, record.get("annotations") or ()))
    return record.get("answer", "accept") != "accept" or ("text" not in record and is_skipped)


def parse_labelled_record(record: dict[str, Any], location: str) -> Sentence:
    """Convert `record`, which has a text and character offsets, to a sentence. `location` prefixes error messages."""
    data = record.get("data")
    text = record.get("text", data.get("text") if isinstance(data, dict) else data)
    if not isinstance(text, str):
        raise PlenaryError(f'{location}: expected a string under "text", or the keys "tokens" and "ner_tags".')
    key = next((key for key in LABEL_KEYS if key in record), None)
    # Prodigy and Label Studio's JSON-MIN format omit the key if a text has no labels.
    if key is None and record.keys().isdisjoint(("answer", "annotator")):
        raise PlenaryError(f'{location}: expected the labels under the key "entities" or, as in doccano, "label".')
    try:
        items = _select_first_annotator(record[key]) if key else []
        triples = sorted(set(map(_parse_label, items)))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise PlenaryError(f'{location}: every label under "{key}" requires a start, an end and a type.') from error
    validate_offset_unit(text, [(start, end) for start, end, _ in triples], location)
    labels = []
    for start, end, type_ in triples:
        name = text[start:end]
        if not 0 <= start < end <= len(text) or name.isspace():
            raise PlenaryError(f"{location}: the label from offset {start} to {end} is empty or outside the text.")
        # Mouse selections often include adjacent whitespace.
        labels.append(Label(end - len(name.lstrip()), start + len(name.rstrip()), (type_,)))
    return Sentence(text, tuple(labels))


def _is_completed(annotation: object) -> bool:
    return isinstance(annotation, dict) and not annotation.get("was_cancelled")


def _select_first_annotator(items: list[Any]) -> list[Any]:
    if not items or not all(isinstance(item, dict) for item in items):
        return items
    if "result" in items[0]:
        results: list[Any] = next((item["result"] for item in items if _is_completed(item)), [])
        return [result["value"] for result in results if "labels" in result.get("value", ())]
    return [item for item in items if item.get("user") == items[0].get("user")]


def _parse_label(item: Any) -> tuple[int, int, str]:
    if isinstance(item, dict):
        offset_keys = ("start_offset", "end_offset") if "start_offset" in item else ("start", "end")
        type_ = item["labels"][0] if "labels" in item else item.get("type", item.get("label"))
        # Older doccano versions export only the numeric id of a type.
        item = [*(item[key] for key in offset_keys), str(type_) if type(type_) is int else type_]
    *offsets, type_ = item
    start, end = (int(offset) if type(offset) is float and offset.is_integer() else offset for offset in offsets)
    if (type(start), type(end), type(type_)) != (int, int, str):
        raise TypeError
    return start, end, type_
