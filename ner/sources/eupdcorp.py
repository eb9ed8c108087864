"""Reader for EUPDCorp: the plenary from 1999 to 2024, one row per speech with its English machine translation."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ner.errors import PlenaryError
from ner.io.dates import DateFormat, parse_date
from ner.io.tables import Row, Table
from ner.records import MAX_RAW_LENGTH, MEMBER_PREFIX, Person, Record, Reject, Source, Speaker, Speech
from ner.sources.cells import drop_missing_cells, extract_other_columns, parse_boolean, to_country_code
from ner.sources.table_profile import PartitionReadPlan
from ner.speeches.groups import find_group
from ner.text.normalization import recase_uppercase_name

_REQUIRED_COLUMNS = {"docid", "date", "speech", "speechen", "mepid"}
_USED_COLUMNS = {*_REQUIRED_COLUMNS, "agenda", "firstname", "lastname", "country", "language", "moderator", "partyname"}


def find_table(path: Path) -> Table | None:
    return Table.from_file(path, _REQUIRED_COLUMNS.issubset)


def read_records(table: Table, read_plan: PartitionReadPlan) -> Iterator[Record]:
    people, table_rows = set[Person](), table.read_rows_with_rejects(str.strip, read_plan.row_range)
    for table_row in read_plan.row_range.select_items(table_rows, lambda row: row.location):
        if isinstance(table_row, Reject):
            yield table_row
            continue
        row = drop_missing_cells(table_row.cells)
        try:
            versions = _parse_versions(row, table_row.location, table, read_plan.date_format)
        except PlenaryError as error:
            yield Reject(str(table.path), table_row.location, str(error), str(row)[:MAX_RAW_LENGTH])
            continue
        yield from versions
        speakers, country = versions[0].speakers, versions[0].speaker_country
        people.update(Person(speaker_id, name, country) for speaker_id, name in speakers if speaker_id)
    yield from sorted(people, key=str)


def _parse_versions(row: Row, location: str, table: Table, date_format: DateFormat) -> list[Speech]:
    original, english = row.get("speech", ""), row.get("speechen", "")
    date = parse_date(row.get("date", ""), location, date_format)
    if not (date and "docid" in row and (original or english)):
        raise PlenaryError("the row has no text, date or doc_id")
    edition, code = f"EUPDCorp-{date}/{row['docid']}", row.get("language", "").lower()
    language = code if len(code) == 2 and code != "xm" else None
    groups = [row[column] for column in ("partydbcode", "epgshort", "epglong") if column in row]
    speech = Speech(
        speech_id=f"{edition}@{language or 'und'}",
        edition=edition,
        source=Source.EUPDCORP,
        text=original or english,
        date=date,
        agenda_title=row.get("agenda"),
        role="chair" if parse_boolean(row.get("moderator", "")) else None,
        original_language=language,
        is_translation=False,
        speakers=_parse_speakers(row),
        speaker_group=next(filter(find_group, groups), groups[-1]) if groups else None,
        speaker_party=row.get("partyname"),
        speaker_country=to_country_code(row.get("country")),
        other_columns=extract_other_columns(row, table.headers_by_column, _USED_COLUMNS),
    )
    if english in ("", original) or language == "en":
        return [speech]
    version = replace(speech, speech_id=f"{edition}@en", text=english, is_translation=True, translates_by_machine=True)
    return [speech, version] if original else [version]


def _parse_speakers(row: Row) -> tuple[Speaker, ...]:
    number = row.get("mepid", "").removesuffix(".0").lstrip("0")
    name = recase_uppercase_name(" ".join(row[column] for column in ("firstname", "lastname") if column in row))
    speaker = Speaker(MEMBER_PREFIX + number if number.isdigit() else None, name or None)
    return (speaker,) if any(speaker) else ()
