"""Merge the statements about people from all input files into one record per person."""

from collections import defaultdict
from typing import NamedTuple

import pyarrow as pa

from ner.dictionary.kb_refresh import KbRefresh
from ner.kb.members import find_member, load_members
from ner.records import Person, PrintedGroup, Source
from ner.sources import statements, talk_of_europe
from ner.sources.statements import ATTRIBUTE_PROPERTY, BODY_PROPERTY, FILE_PROPERTY, GROUP_PROPERTY, PERSON_PROPERTY
from ner.speeches import roster
from ner.speeches.attributes import RowProblem, apply_attribute_rows
from ner.speeches.bundled_people import add_bundled_people
from ner.speeches.countries import CountryClaim, CountryResolution, SourceRank, resolve_countries
from ner.staging.file_versions import connect_with_version_views
from ner.warehouse.store import KB_REFRESH_FILENAME, Warehouse

_STATEMENTS_QUERY = f"""
    SELECT subject, property, language, value, list(DISTINCT path) AS paths FROM (
        FROM valid_statements WHERE property IN {(*talk_of_europe.PERSON_PROPERTIES, PERSON_PROPERTY, BODY_PROPERTY)}
        QUALIFY reading = max(reading) OVER (PARTITION BY subject, path, property, language)
        UNION ALL BY NAME
        SELECT *, '{PERSON_PROPERTY}' AS property, '' AS language, '{KB_REFRESH_FILENAME}' AS path
        FROM refreshed_members
    )
    GROUP BY ALL ORDER BY max(fetched_at) DESC NULLS LAST, value
"""
# A lookup takes the nearest date, so it needs only group changes and the first and last date of a parliamentary year.
_PRINTED_GROUPS_QUERY = f"""
    SELECT subject, value[:10]::date AS date, value[12:] AS name
    FROM (SELECT DISTINCT subject, value FROM valid_statements WHERE property = '{GROUP_PROPERTY}')
    WINDOW dates AS (PARTITION BY subject, year(value[:10]::date - INTERVAL 6 MONTH) ORDER BY value)
    QUALIFY (lag(value[12:]) OVER dates = name AND lead(value[12:]) OVER dates = name) IS NOT TRUE
"""
# Only the latest version of a table counts, so a deleted row has no effect. The most recently edited table is first.
_ATTRIBUTE_ROWS_QUERY = f"""
    SELECT path, value FROM (
        FROM valid_statements WHERE property IN {(ATTRIBUTE_PROPERTY, FILE_PROPERTY)}
        QUALIFY reading = max(reading) OVER (PARTITION BY path)
    )
    WHERE property = '{ATTRIBUTE_PROPERTY}' ORDER BY fetched_at DESC, path, value
"""
_RECORD_TYPE = pa.struct({"subject": pa.string(), "value": pa.string(), "fetched_at": pa.float64()})
_BUNDLED_SOURCE_NAME = "the bundled members"


class MergedPeople(NamedTuple):
    """The fields of `AttributedPeople`, and how the countries were resolved."""

    people: list[Person]
    roster_entries: list[Person]
    problems: list[RowProblem]
    country_resolution: CountryResolution


def read_people_from_statements(warehouse: Warehouse) -> MergedPeople:
    """Return the people in the valid statements of `warehouse` and the bundled ones, with the user's attributes."""
    refreshed_members = KbRefresh.load(warehouse.directory / KB_REFRESH_FILENAME).members
    with connect_with_version_views(warehouse, "input_files") as connection:
        kinds = dict(connection.execute("SELECT path, kind FROM input_files").fetchall())
        kinds[KB_REFRESH_FILENAME] = Source.OPEN_DATA
        connection.register("refreshed_members", pa.Table.from_struct_array(pa.array(refreshed_members, _RECORD_TYPE)))
        rows = connection.execute(_STATEMENTS_QUERY).fetchall()
        printed_groups = list(map(PrintedGroup._make, connection.execute(_PRINTED_GROUPS_QUERY).fetchall()))
        attribute_rows = [
            (path, statements.deserialize_attribute_row(value))
            for path, value in connection.execute(_ATTRIBUTE_ROWS_QUERY).fetchall()
        ]
    people, bodies, claims, fetched_ids = [], [], [], set()
    triples: dict[str, list[talk_of_europe.PropertyValue]] = defaultdict(list)
    for subject, property_, language, value, paths in rows:
        if property_ == PERSON_PROPERTY:
            person = statements.deserialize_person(value)
            if person.memberships and all(kinds.get(path) == Source.OPEN_DATA for path in paths):
                # The API sends a member's whole career, so the latest response replaces the earlier ones.
                if subject in fetched_ids:
                    continue
                fetched_ids.add(subject)
            people.append(person)
            if person.country:
                ranks = {path: _get_source_rank(person, kinds.get(path)) for path in paths}
                claims += [CountryClaim(person.person_id, person.country, rank, path) for path, rank in ranks.items()]
        elif property_ == BODY_PROPERTY:
            bodies.append(statements.deserialize_body(value))
        else:
            triples[subject].append({"property": property_, "language": language, "value": value})
    triple_ids = set()
    for person in talk_of_europe.build_people(triples):
        triple_ids.add(person.person_id)
        people.append(person)
        if person.country:
            # The triples about one person are spread over several files, so the source's name replaces the path.
            claims += [CountryClaim(person.person_id, person.country, SourceRank.TALK_OF_EUROPE, Source.TALK_OF_EUROPE)]
    for person in people:
        if person.country and (member := find_member(person.person_id, person.name)):
            claims.append(
                CountryClaim(member.id, member.list_seats()[-1].body, SourceRank.BUNDLED, _BUNDLED_SOURCE_NAME)
            )
    resolution = resolve_countries(claims)
    people = [person._replace(country=resolution.countries.get(person.person_id)) for person in people]
    people = add_bundled_people(roster.merge_people(people, bodies, printed_groups))
    # A refresh alone must not give a bundled member the precedence of a person in the input.
    refreshed_ids = load_members().keys() & {record.subject for record in refreshed_members}
    refreshed_ids -= {subject for subject, *_, paths in rows if paths != [KB_REFRESH_FILENAME]}
    refreshed_ids -= {entry.person_id for entry in printed_groups} | triple_ids
    people = [
        person._replace(is_bundled_only=True) if person.person_id in refreshed_ids else person for person in people
    ]
    return MergedPeople(*apply_attribute_rows(people, attribute_rows), resolution)


def _get_source_rank(person: Person, file_kind: str | None) -> SourceRank:
    # Statements of format 2 lack the flag. Those from the API always have the country of a seat.
    if file_kind == Source.OPEN_DATA and person.is_country_of_election is not False:
        return SourceRank.OPEN_DATA
    if person.is_country_of_election:
        return SourceRank.MEMBER_LIST
    return SourceRank.SPEECH_TABLE if file_kind == Source.EUPDCORP else SourceRank.CITIZENSHIP
