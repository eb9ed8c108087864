"""The rows of an Open Data API response, and the fields that all row types share."""

import datetime
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from babel.core import get_global

from ner.errors import PlenaryError
from ner.speeches import proceedings

JsonObject = dict[str, Any]

SITTING_ID_PATTERN = re.compile(r"MTG-PL-(\d{4}-\d\d-\d\d)")
# Matches MTG-PL-2025-02-13-PVCRE-ITM-10-2, and CRE-10-2025-02-13-ITM-010-02 for the same sub-item.
_ITEM_ID_PATTERN = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)(?:-PVCRE)?-ITM-0*(?P<number>\d+)(?P<sub_item>-\d+)?$")


class Row(JsonObject):
    @property
    def date_string(self) -> str:
        """The ISO date. Rows of 2014 to 2019 have local midnight instead, which must not be converted to UTC."""
        value = self.get("activity_date") or self.get("eli-dl:activity_date") or ""
        if not value and (match := SITTING_ID_PATTERN.match(get_last_segment(str(self.get("id"))))):
            return match[1]
        return str(value.get("@value", "") if isinstance(value, dict) else value)[:10]

    @property
    def date(self) -> datetime.date:
        return datetime.date.fromisoformat(self.date_string)

    @property
    def activity_types(self) -> set[str]:
        return {get_last_segment(str(uri)) for uri in to_list(self.get("had_activity_type"))}

    @property
    def text_records(self) -> list[JsonObject]:
        return [record for record in to_list(self.get("recorded_in_a_realization_of")) if isinstance(record, dict)]

    @property
    def is_speech(self) -> bool:
        """False for a change of chair or a procedural decision."""
        return not self.activity_types or not self.activity_types <= {"MEETING_NAME_CHAIR", "PROCEEDING_ACTIVITY"}

    @property
    def original_languages(self) -> list[str]:
        uris = (uri for record in self.text_records for uri in to_list(record.get("originalLanguage")))
        codes = (get_last_segment(str(uri)).lower() for uri in uris)
        return list(dict.fromkeys(get_global("language_aliases").get(code, code) for code in codes))

    def get_participation_ids(self, key: str) -> list[str]:
        entries = to_list(self.get("had_participation"))
        return [get_last_segment(uri) for entry in entries for uri in to_list(entry.get(key))]

    def find_item_id(self, *, is_sub_item: bool) -> str | None:
        """Return the id of the top-level agenda item, if `is_sub_item` matches the level of the item in this row."""
        uris = [self.get("id"), *to_list(self.get("inverse_consists_of"))]
        uris += [record.get("is_part_of") for record in self.text_records]
        match = next(filter(None, map(_ITEM_ID_PATTERN.search, map(str, uris))), None)
        if match and bool(match["sub_item"]) == is_sub_item:
            return f"MTG-PL-{match['date']}-PVCRE-ITM-{match['number']}"
        return None


def parse_response(response_body: str | bytes, location: str) -> list[Row]:
    """Return the rows of `response_body`, a JSON-LD envelope or a bare list of rows. Errors name `location`."""
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        document = json.loads(response_body)
        if not isinstance(document, list):
            # A page whose search hits all lack rows has no key "data".
            document = document.get("data") if "searchResults" in document else document["data"]
        if all(isinstance(row, dict) for row in to_list(document)):
            return list(map(Row, to_list(document)))
    raise PlenaryError(f"{location} is not a complete response of the Open Data API.")


def collect_item_titles(rows: Iterable[Row]) -> dict[str, str]:
    """Map the id of each top-level agenda item in `rows` to its title. Rows of sub-items lack that title."""
    titles = {}
    for row in rows:
        item_id, labels = row.find_item_id(is_sub_item=False), row.get("activity_label")
        if item_id and isinstance(labels, dict) and (label := get_english_label(labels)):
            titles[item_id] = proceedings.split_item_title(str(label))[1]
    return titles


def get_english_label(labels: dict[str, str] | None) -> str | None:
    return (labels.get("en") or labels[min(labels)]) if labels else None


def get_last_segment(uri: str | None) -> str:
    return (uri or "").rpartition("/")[2]


def to_list(value: Any) -> list[Any]:
    """Return `value` as a list. JSON-LD serializes a single-item list as the bare item."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
