"""Hash the user's corrections that can apply to each speech, so that a new correction invalidates few speeches."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Collection, Container
from functools import lru_cache
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest

from ner.text.inflection import compute_phonetic_key, detect_script
from ner.text.normalization import compute_lowercase_key

# The date range lets DuckDB skip files.
_MATCHES_QUERY = """
    SELECT speech_id, date, list_distinct(regexp_extract_all(text, $pattern, 1)) AS words
    FROM speeches SEMI JOIN requested_units ON speech_id = unit
    WHERE (date BETWEEN $min AND $max OR date IS NULL) AND len(words) > 0
"""
_HASH_SCHEMA = pa.schema({"unit": pa.string(), "hash": pa.string()})
# With many more alternatives, DuckDB's regex engine takes time in proportion to their number.
_MAX_ALTERNATIVES = 300
_FETCH_SIZE, _CACHE_SIZE = 10_000, 200_000
# The part of a hash that covers the aliases, or null.
ALIAS_HASH_SQL = "nullif(split_part(corrections_hash, ':', 1), '')"


class PrefixRules(NamedTuple):
    """The user's rules, each under a prefix that a word has in any text that it affects."""

    prefixes: Collection[str]
    # Takes a prefix, and a speech's id and date. The result is empty if no rule has that speech in its scope.
    serialize_rules: Callable[[str, str, datetime.date | None], str]
    alias_prefixes: Container[str] = ()


def compute_correction_hashes(connection: duckdb.DuckDBPyConnection, units: pa.Table, rules: PrefixRules) -> pa.Table:
    """Return a hash of the `rules` whose prefix starts a word, for each speech in `units` that has such a word.

    `units` has the columns `unit` and `date`. The texts are read from the view `speeches` of `connection`.
    Each hash starts with that of the rules of `rules.alias_prefixes` alone.
    """
    prefixes_by_phonetic_key = defaultdict(list)
    for prefix in rules.prefixes:
        prefixes_by_phonetic_key[compute_phonetic_key(prefix)].append((prefix, detect_script(prefix)))

    @lru_cache(_CACHE_SIZE)
    def find_prefixes(word: str) -> list[str]:
        key, script = compute_lowercase_key(word), detect_script(word)
        phonetic_key = compute_phonetic_key(key)
        return [key[:end] for end in range(len(key) + 1) if key[:end] in rules.prefixes] + [
            prefix
            for end in range(len(phonetic_key) + 1)
            for prefix, prefix_script in prefixes_by_phonetic_key.get(phonetic_key[:end], ())
            if prefix_script != script
        ]

    def hash_rules(prefixes: Collection[str], speech_id: str, date: datetime.date | None) -> str:
        lines = sorted(filter(None, (rules.serialize_rules(prefix, speech_id, date) for prefix in prefixes)))
        return xxh3_64_hexdigest(repr(lines).encode()) if lines else ""

    parameters = {"pattern": _build_word_pattern(rules.prefixes)} | pc.min_max(units["date"]).as_py()
    connection.register("requested_units", units).execute(_MATCHES_QUERY, parameters)
    batches = []
    while matches := connection.fetchmany(_FETCH_SIZE):
        rows = []
        for unit, date, words in matches:
            prefixes = set().union(*map(find_prefixes, words))
            if rules_hash := hash_rules(prefixes, unit, date):
                alias_hash = hash_rules([prefix for prefix in prefixes if prefix in rules.alias_prefixes], unit, date)
                rows.append({"unit": unit, "hash": f"{alias_hash}:{rules_hash}"})
        batches.append(pa.RecordBatch.from_pylist(rows, _HASH_SCHEMA))
    return pa.Table.from_batches(batches, _HASH_SCHEMA)


def _build_word_pattern(prefixes: Collection[str]) -> str:
    """Match each word that starts with one of `prefixes`, and each capitalised word that may transliterate one.

    Many `prefixes` are shortened to fewer distinct ones, which match more words.
    """
    is_latin = all(detect_script(prefix) == "LATIN" for prefix in prefixes)
    for length in (3, 2, 1):
        if len(prefixes) > _MAX_ALTERNATIVES:
            prefixes = {prefix[:length] if prefix.isalpha() else prefix for prefix in prefixes}
    alternatives = "|".join(rf"\Q{prefix}\E" for prefix in sorted(prefixes, key=len, reverse=True))
    # Unlike `compute_lowercase_key`, DuckDB's patterns do not treat İ as an upper-case i.
    alternatives = alternatives.replace("i", r"\E[iİ]\Q")
    capital = r"[^\P{Lu}\p{Latin}]" if is_latin else r"\p{Lu}"
    return rf"(?:^|\PL)((?:(?i:{alternatives})|{capital})[\pL\pM]*)"
