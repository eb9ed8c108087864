"""Hash the results of the person lookups that a unit of work made, to detect when a change in `people` affects it."""

from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ner.records import ATTRIBUTE_PREFIX, Person
from ner.speeches.memberships import ALL_DATES, PRINTED_GROUP_KIND
from ner.warehouse.databases import connect_to_shared_database
from ner.warehouse.writer import convert_records

PERSON_LOOKUP_SCHEMA = pa.schema({"unit": pa.string(), "date": pa.date32(), "person_keys": pa.list_(pa.string())})

_BODIES_SQL = ", ".join(
    f"[membership.body FOR membership IN active_memberships IF membership.kind = '{kind}'][-1]"
    for kind in ("group", PRINTED_GROUP_KIND, "party")
)
_IS_ATTRIBUTE = f"starts_with(membership.kind, '{ATTRIBUTE_PREFIX}')"
_HAS_SEAT = f"len([1 FOR membership IN active_memberships IF NOT {_IS_ATTRIBUTE}]) > 0"
_VALUES_SQL = f"""list_sort(list_distinct([
    membership.kind || membership.body FOR membership IN active_memberships
    IF {_IS_ATTRIBUTE} OR membership.kind = 'committee' OR (membership.kind = 'seat' AND membership.body <> '')
]))"""
# The attributes of a person on a date that the clean stage uses, and those that the link stage uses.
SPEAKER_ATTRIBUTES_SQL = (
    f"[person_id, name, country, gender, ({_HAS_SEAT})::text, {_BODIES_SQL}, {_VALUES_SQL}::text]::text"
)
MEMBER_ATTRIBUTES_SQL = f"if({_HAS_SEAT}, person_id || name, NULL)"
_HASHES_QUERY = f"""
    WITH lookup_keys AS (SELECT DISTINCT unit, date, unnest(person_keys) AS key FROM lookups), matches AS (
        SELECT *, [
            membership FOR membership IN memberships
            IF membership.first <= coalesce(date::text, '{ALL_DATES.first}')
            AND coalesce(date::text, '{ALL_DATES.last}') <= membership.last
            AND (membership.kind = '{PRINTED_GROUP_KIND}') = starts_with(key, '{PRINTED_GROUP_KIND}:')
        ] AS active_memberships
        FROM (SELECT DISTINCT key, date FROM lookup_keys) JOIN people USING (key)
    ), key_hashes AS (
        SELECT key, date, bit_xor(md5_number_lower(key || {{attributes}})) AS key_hash FROM matches GROUP BY ALL
    )
    SELECT unit, bit_xor(key_hash)::text AS people_hash FROM lookup_keys JOIN key_hashes
    ON lookup_keys.key = key_hashes.key AND lookup_keys.date IS NOT DISTINCT FROM key_hashes.date GROUP BY unit
"""


class PeopleHasher:
    """Hashes the SQL `attributes` of `people`, indexed by `get_keys`, with the memberships active on a unit's date."""

    def __init__(self, people: Sequence[Person], get_keys: Callable[[Person], Iterable[str]], attributes: str) -> None:
        self._entries = [(key, person) for person in people for key in set(get_keys(person))]
        self._query = _HASHES_QUERY.format(attributes=attributes)

    def compute_hashes(self, lookups: pa.Table) -> pa.Table:
        """Return `unit` and `people_hash` for `lookups`, which has `PERSON_LOOKUP_SCHEMA`."""
        keys = set(pc.list_flatten(lookups["person_keys"]).unique().to_pylist())
        entries = [(key, person) for key, person in self._entries if key in keys]
        people = convert_records("people", (person for _, person in entries))
        people = people.append_column("key", pa.array([key for key, _ in entries], pa.string()))
        with connect_to_shared_database() as connection:
            connection.register("lookups", lookups).register("people", people)
            return connection.sql(self._query).to_arrow_table()

    def add_hash_columns(self, units: pa.Table, lookups: pa.Table) -> pa.Table:
        """Add the progress columns `person_keys` and `people_hash` from `lookups` to the completed `units`."""
        query = "FROM units LEFT JOIN lookups USING (unit) LEFT JOIN hashes USING (unit)"
        with connect_to_shared_database() as connection:
            connection.register("units", units.drop_columns("date")).register("lookups", lookups)
            return connection.register("hashes", self.compute_hashes(lookups)).sql(query).to_arrow_table()
