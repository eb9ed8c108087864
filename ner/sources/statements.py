"""The stored form of parsed input: RDF triples are kept, and the records of other sources are encoded as triples."""

import datetime
import json
from dataclasses import fields
from typing import Any, NamedTuple

from ner.records import AttributeRow, Body, Membership, Person, PrintedGroup, Record, Reject, Sitting, Speaker, Speech

# Each file version has a `FILE_PROPERTY` row. If it also has a `FAILED_PROPERTY` row, all its records are ignored.
FILE_PROPERTY, FAILED_PROPERTY, REJECT_PROPERTY = "plenary:file", "plenary:failed", "plenary:reject"
SPEECH_PROPERTY, SITTING_PROPERTY = "plenary:speech", "plenary:sitting"
PERSON_PROPERTY, BODY_PROPERTY, GROUP_PROPERTY = "plenary:person", "plenary:body", "plenary:group"
ATTRIBUTE_PROPERTY = "plenary:attributes"

# The JSON key of each field of `Speech`, and the reverse.
_KEYS_BY_FIELD = {field.name: field.name for field in fields(Speech)} | {"is_oral": "was_heard"}
_FIELDS_BY_KEY = {key: name for name, key in _KEYS_BY_FIELD.items()}
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


class Statement(NamedTuple):
    """The content columns of a row in the table `statements`."""

    subject: str
    property: str
    value: str
    language: str = ""


def to_statement(record: Record) -> Statement:
    """Encode `record` as one statement."""
    match record:
        case Speech():
            items = ((key, getattr(record, name)) for name, key in _KEYS_BY_FIELD.items())
            values = {key: value for key, value in items if value not in (None, ())}
            return Statement(record.edition, SPEECH_PROPERTY, _to_json(values))
        case Person():
            return Statement(record.person_id, PERSON_PROPERTY, _to_json(record))
        case AttributeRow():
            return Statement(record.key, ATTRIBUTE_PROPERTY, _to_json(record))
        case Body():
            return Statement(record.body_id, BODY_PROPERTY, _to_json(record))
        case PrintedGroup():
            return Statement(record.person_id, GROUP_PROPERTY, f"{record.date} {record.group}")
        case Sitting():
            return Statement(str(record.date), SITTING_PROPERTY, "")
        case Reject():
            return Statement("", REJECT_PROPERTY, _to_json(record._asdict()))


def deserialize_speech(value: str) -> Speech:
    """Decode the `value` of a `SPEECH_PROPERTY` statement."""
    items = ((_FIELDS_BY_KEY[key], field) for key, field in json.loads(value).items())
    values: dict[str, Any] = {name: tuple(field) if isinstance(field, list) else field for name, field in items}
    values["speakers"] = tuple(Speaker(*speaker) for speaker in values.get("speakers", ()))
    values["other_columns"] = tuple(map(tuple, values.get("other_columns", ())))
    values["date"] = values.get("date") and datetime.date.fromisoformat(values["date"])
    return Speech(**values)


def deserialize_person(value: str) -> Person:
    """Decode the `value` of a `PERSON_PROPERTY` statement. Fields that an earlier release lacked get their defaults."""
    person = Person(*json.loads(value))
    return person._replace(memberships=tuple(map(Membership._make, person.memberships)), aliases=tuple(person.aliases))


def deserialize_attribute_row(value: str) -> AttributeRow:
    """Decode the `value` of an `ATTRIBUTE_PROPERTY` statement."""
    row = AttributeRow(*json.loads(value))
    return row._replace(memberships=tuple(map(Membership._make, row.memberships)))


def deserialize_body(value: str) -> Body:
    """Decode the `value` of a `BODY_PROPERTY` statement."""
    return Body(*json.loads(value))


def _to_json(value: object) -> str:
    # Input may contain an unpaired surrogate, which Arrow rejects.
    return _JSON_ENCODER.encode(value).encode(errors="replace").decode()
