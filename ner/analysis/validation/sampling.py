"""The stratified draw, and the rows of the coder's sheet."""

import numpy as np
import pandas as pd
from xxhash import xxh3_64_intdigest

from ner.analysis.query import Record, fetch_records
from ner.analysis.sql_text import quote_literal
from ner.analysis.validation.design import SAME_STEM, STRATUM_COLUMNS, SampledUnit, encode_key
from ner.analysis.validation.population import Population
from ner.errors import PlenaryError
from ner.text.sentences import find_sentence_bounds

START_MARK, END_MARK = "[[", "]]"
_MIN_STRATUM_SAMPLE_SIZE = 3
_CONTEXT_LENGTH = 300


def draw_sample(population: Population, size: int, seed: int) -> list[Record]:
    """Return the sheet's rows: `size` units per target, or more if its strata need more to reach their minimum."""
    if empty_targets := set(population.targets) - set(population.units["target"]):
        raise PlenaryError(f"The selected speeches have no mention or likely miss of {min(empty_targets)!r}.")
    sample = _select_units(population.units, size, seed).assign(seed=seed)
    speech_ids = ", ".join(map(quote_literal, sample["speech_id"]))
    sql = f"SELECT speech_id, text, date, agenda_title FROM speeches WHERE speech_id IN ({speech_ids})"
    records = fetch_records(population.connection, sql)
    speeches = {record["speech_id"]: record for record in records}
    rows = []
    for number, row in enumerate(sample.to_dict("records"), 1):
        unit = SampledUnit._make([number, *(row[name] for name in SampledUnit._fields[1:])])
        speech, start, end = speeches[unit.speech_id], unit.start_char, row["end_char"]
        text = speech["text"]
        bounds = [span for span in find_sentence_bounds(text, unit.language) if span[0] < end and start < span[1]]
        sentence_start, sentence_end = min(bounds[0][0], start), max(bounds[-1][1], end)
        prefix, suffix = text[sentence_start:start], text[end:sentence_end]
        rows.append(
            {
                "id": number,
                "language": unit.language,
                "sentence": f"{prefix}{START_MARK}{text[start:end]}{END_MARK}{suffix}",
                "text": text[start:end],
                "entity": unit.target,
                "is_right": None,
                "stance": None,
                "note": None,
                "preceding_text": text[max(sentence_start - _CONTEXT_LENGTH, 0) : sentence_start].strip(),
                "agenda_title": speech["agenda_title"],
                "date": speech["date"],
                "speech_id": unit.speech_id,
                "start_char": start,
                "kind": unit.kind,
                "inclusion_probability": row["inclusion_probability"],
                "key": encode_key(population.design, unit),
            }
        )
    return rows


def _select_units(units: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Draw a simple random sample from each stratum, of a size proportional to the square root of the stratum's.

    That is a compromise between equal sizes, which suit a comparison of languages, and proportional sizes, which suit
    a total. Within a language the rows are in random order, so a coder who stops early still has a random sample.
    """
    spans = zip(units["target"], units["speech_id"], units["start_char"], strict=True)
    hashes = [xxh3_64_intdigest(f"{seed} {target} {speech_id} {start}".encode()) for target, speech_id, start in spans]
    units = units.iloc[np.argsort(np.array(hashes, dtype=np.uint64), kind="stable")]
    strata = units.groupby(STRATUM_COLUMNS)
    units = units.assign(rank=strata.cumcount() + 1, stratum_size=strata["kind"].transform("size"))
    # Most verdicts are yes for MENTION and no for SIMILAR. SAME_STEM has a larger variance, so it gets more rows.
    allocation = np.sqrt(units["stratum_size"]) * np.where(units["kind"] == SAME_STEM, 2, 1)
    units["priority"] = (units["rank"] / allocation).where(units["rank"] > _MIN_STRATUM_SAMPLE_SIZE, 0)
    # Ties are broken by stratum, so that the sample sizes do not depend on the seed.
    units = units.sort_values(["priority", *STRATUM_COLUMNS])
    sample = units[(units.groupby("target").cumcount() < size) | (units["priority"] == 0)].sort_index()
    sample_sizes = sample.groupby(STRATUM_COLUMNS)["kind"].transform("size")
    sample = sample.assign(inclusion_probability=sample_sizes / sample["stratum_size"])
    return sample.sample(frac=1, random_state=seed % 2**32).sort_values(["target", "language"], kind="stable")
