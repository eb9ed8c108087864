"""The sampling frame: the mentions of each target in the selected speeches, and its likely misses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from ner.analysis.query import execute_query, translate_duckdb_errors
from ner.analysis.sql_text import quote_literal
from ner.analysis.validation.approximate_matching import ApproximateMatcher, Vocabulary, list_bundled_aliases
from ner.analysis.validation.design import MENTION, SAME_STEM, SIMILAR, UNIT_COLUMNS, Design
from ner.languages import Language

_COLUMNS = ["target", "language", "kind", "speech_id", "start_char", "end_char", "model_stance", "model_label"]
_MENTIONS_SQL = """SELECT speech_id, start_char, end_char, coalesce(language, 'und') AS language, m.text, entity_key,
        entity_id IS NOT NULL AS is_linked, stance, stance_label
    FROM keyed_mentions m JOIN counted_speeches USING (speech_id)"""
_TEXTS_SQL = """SELECT coalesce(language, 'und'), speech_id, text FROM speeches
    WHERE is_primary AND speech_id IN ({selection}) ORDER BY 1"""


@dataclass(frozen=True)
class Population:
    """The units from which `design` samples `targets`. `connection` is from `connect_with_views`, as of its run."""

    connection: DuckDBPyConnection
    design: Design
    targets: Sequence[str]
    _results_by_query: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)

    def execute_query(self, sql: str) -> pd.DataFrame:
        """Return the rows of `sql`. The result is cached, so the caller must not modify it."""
        if sql not in self._results_by_query:
            with translate_duckdb_errors():
                self._results_by_query[sql] = self.connection.sql(sql).df()
        return self._results_by_query[sql]

    def get_cells(self, **arguments: str | None) -> pd.DataFrame:
        """Return the period and cell of each speech that `rates` counts with `arguments`."""
        call = f"speech_cells({self.design.format_arguments(**arguments)})"
        return self.execute_query(
            f"SELECT speech_id, period, cell FROM {call} WHERE is_used AND period || cell IS NOT NULL"
        )

    def call_function(self, name: str, **arguments: str | None) -> pd.DataFrame:
        """Return the rows of the SQL function `name` for all targets."""
        formatted_arguments = self.design.format_arguments(**arguments)
        return self.execute_query(f"FROM {name}({self.design.format_targets(self.targets)}, {formatted_arguments})")

    def get_entities(self, target: str) -> pd.DataFrame:
        """Return the `entity_key`, the name (`entity`) and the `type` of each entity that counts as `target`."""
        query = f"""SELECT DISTINCT entity_key, coalesce(name, {quote_literal(target)}) AS entity, type
            FROM _find_keys({self.design.format_targets([target])}) LEFT JOIN entities ON entity_key = entity_id
            ORDER BY entity_key"""
        return self.execute_query(query)

    @cached_property
    def units(self) -> pd.DataFrame:
        """One row per target and span, with its stratum and the model's stance."""
        selection = f"SELECT speech_id FROM speech_cells({self.design.format_arguments(per='all')}) WHERE is_used"
        speeches = execute_query(self.connection.cursor(), _TEXTS_SQL.format(selection=selection)).rows
        mentions = self.execute_query(_MENTIONS_SQL)
        rows: list[tuple[object, ...]] = []
        # Only the texts of one language are in memory at a time.
        for code, language_speeches in groupby(speeches, itemgetter(0)):
            texts = {speech_id: text for _, speech_id, text in language_speeches}
            rows += self._find_units(code, texts, mentions[mentions["language"] == code])
        units = pd.DataFrame(rows, columns=_COLUMNS).astype({"model_stance": float})
        return units.sort_values(UNIT_COLUMNS, ignore_index=True)

    def _find_units(self, code: str, texts: dict[str, str], mentions: pd.DataFrame) -> Iterator[tuple[object, ...]]:
        vocabulary = Vocabulary(texts.values(), Language.from_code(code))
        spans_by_speech = defaultdict(list)
        for speech_id, *span in mentions[["speech_id", "start_char", "end_char", "entity_key", "is_linked"]].to_numpy():
            spans_by_speech[speech_id].append(span)
        for target in self.targets:
            entities = self.get_entities(target)
            keys = set(entities["entity_key"])
            is_target = mentions["entity_key"].isin(keys)
            selected = mentions[is_target & mentions["speech_id"].isin(texts.keys())]
            for row in selected[["speech_id", "start_char", "end_char", "stance", "stance_label"]].to_numpy():
                yield target, code, MENTION, *row

            # A form that is usually linked to another entity is a wrong link rather than an alias.
            target_ratios = is_target.groupby(mentions["text"]).mean()
            aliases = {*target_ratios.index[target_ratios >= 0.5], *entities["entity"]}
            aliases |= {name.split()[-1] for name in entities.loc[entities["type"] == "PER", "entity"]}
            matcher = ApproximateMatcher(aliases | list_bundled_aliases(keys, vocabulary.language), vocabulary)
            for speech_id, text in texts.items():
                for start, end, has_same_stems in matcher.find_spans(text):
                    if kind := _classify_span(start, end, has_same_stems, spans_by_speech[speech_id], keys):
                        yield target, code, kind, speech_id, start, end, None, None


def _classify_span(start: int, end: int, has_same_stems: bool, mentions: list[list[Any]], keys: set[str]) -> str | None:
    """Return the kind of a span that resembles the target with `keys`, or None if `mentions` rule out a miss."""
    kind = SAME_STEM if has_same_stems else SIMILAR
    for mention_start, mention_end, entity_key, is_linked in mentions:
        if mention_end <= start or end <= mention_start:
            continue
        if entity_key in keys:
            return None
        if is_linked:
            # Names do not nest, so "Russia" in the party "United Russia" is not a miss.
            is_nested = mention_start <= start and end <= mention_end and end - start < mention_end - mention_start
            if is_nested or not has_same_stems:
                return None
            kind = SIMILAR
    return kind
