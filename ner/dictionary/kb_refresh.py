"""The file that `plenary kb refresh` writes: a dictionary, with its dates and the members' records as metadata."""

import datetime
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from ner.dictionary.entries import Dictionary, Entry
from ner.errors import PlenaryError
from ner.kb import get_data_date

# The independently fetched parts. Each is stored as the `source` of its entries.
PARTS = MEMBERS_PART, OFFICES_PART, ACTS_PART = "members", "office-holders", "acts"
# The last sitting whose people and acts the curated files cover. Only the members come from a later list.
_CURATED_DATA_DATE = datetime.date(2026, 6, 18)
_METADATA_KEY = b"plenary.kb_refresh"


class MemberRecord(NamedTuple):
    """A `Person` from the Parliament's API, with the columns of its statement. The field order is stored."""

    subject: str
    value: str
    fetched_at: float


@dataclass(frozen=True)
class KbRefresh:
    """The additions to the bundled knowledge base. `dates` has the date up to which each of `PARTS` is complete."""

    entries: Sequence[Entry] = ()
    members: Sequence[MemberRecord] = ()
    dates: Mapping[str, datetime.date] = field(
        default_factory=lambda: dict.fromkeys(PARTS, _CURATED_DATA_DATE) | {MEMBERS_PART: get_data_date()}
    )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read `path` without the parts that are older than the bundled data. A missing file has no additions."""
        if not path.exists():
            return cls()
        if not (metadata := read_refresh_metadata(path)):
            raise PlenaryError(f"{path} is not a readable result of `plenary kb refresh`. Move it, and refresh again.")
        entries, content = Dictionary.load(path), json.loads(metadata)
        dates = {part: datetime.date.fromisoformat(date) for part, date in content["dates"].items()}
        dates = {part: date for part, date in dates.items() if date >= get_data_date()}
        members = list(map(MemberRecord._make, content["members"])) if MEMBERS_PART in dates else []
        return cls([entry for entry in entries if entry.source in dates], members, {**cls().dates, **dates})

    @property
    def dictionary(self) -> Dictionary:
        return Dictionary.from_entries(self.entries)

    def save(self, path: Path) -> None:
        """Replace `path` atomically."""
        content = json.dumps({"dates": self.dates, "members": self.members}, default=str, ensure_ascii=False)
        self.dictionary.save(path, {_METADATA_KEY: content})


def read_refresh_metadata(path: Path) -> bytes | None:
    """Return the JSON that `KbRefresh.save` stored in `path`, or None if it is any other file."""
    try:
        with path.open("rb") as file:
            return (pq.read_schema(file).metadata or {}).get(_METADATA_KEY)
    except pa.ArrowException:
        return None
