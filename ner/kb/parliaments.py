"""Identify a parliament from its name, or from the text of its speeches.

A parliament is stored as its country's code, such as DE, or as its name if the country is unknown.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pycountry

from ner.kb.loading import DATA_DIRECTORY
from ner.languages.language import join_patterns, read_toml

EUROPEAN_PARLIAMENT = "EP"
# A record that is in a national format, but does not name its parliament.
UNKNOWN_PARLIAMENT = "other"
# Forms of address are at the start of a speech.
CUE_SEARCH_LENGTH = 3000
_MIN_PREFILTERED_COUNT = 8
# The fraction of a file's speeches that must have national cues, for the others to inherit the parliament.
_MIN_CUE_FRACTION = 0.02
# As in "de", "DE-Bundestag" or "UK House of Commons". An ISO 3166-2 code, such as ES-CT, denotes a regional parliament.
_CODE_PATTERN = re.compile(r"(?P<country>[A-Za-z]{2}(?=$|[-_:])|[A-Z]{2}(?= ))(?P<region>-[A-Z]{2}$)?")
_COUNTRY_CODE_ALIASES = {"UK": "GB", "EL": "GR"}


@cache
def resolve_parliament(name: str) -> str:
    """Return the stored value for the parliament `name`, which may be a chamber, a country or a country's code."""
    if is_european_name(name):
        return EUROPEAN_PARLIAMENT
    match = _CODE_PATTERN.match(name)
    country = match["country"].upper() if match else name
    try:
        code: str = pycountry.countries.lookup(_COUNTRY_CODE_ALIASES.get(country, country)).alpha_2
    except LookupError:
        return find_named_parliament(name) or name
    return code + ((match and match["region"]) or "")


def get_country_code(parliament: str | None) -> str | None:
    """Return the country of `parliament`, a result of `resolve_parliament`."""
    is_code = parliament != EUROPEAN_PARLIAMENT and re.fullmatch("[A-Z]{2}(?:-[A-Z]{2})?", parliament or "")
    return str(parliament)[:2] if is_code else None


def is_european_name(text: str) -> bool:
    """Return True if `text` contains "European" in any official language, or starts with an acronym such as EU."""
    return bool(re.search(_load_parliaments()[EUROPEAN_PARLIAMENT]["name"], text, re.IGNORECASE))


def find_named_parliament(text: str) -> str | None:
    """Return the national parliament whose chamber is named in `text`, such as the title of a record."""
    codes = (code for code, fields in _load_parliaments().items() if re.search(fields["name"], text, re.IGNORECASE))
    return next((code for code in codes if code != EUROPEAN_PARLIAMENT), None)


def detect_parliament(text: str) -> str | None:
    """Return the parliament whose cues are in `text`, or None if it has both European and national ones."""
    codes = [code for code, regex in _join_cues().items() if re.search(regex, text[:CUE_SEARCH_LENGTH])]
    return None if len(codes) > 1 and EUROPEAN_PARLIAMENT in codes else next(iter(codes), None)


def select_national_parliaments(texts: Sequence[str], names: Sequence[str | None]) -> list[str | None]:
    """Return the parliament of each of `texts`, from `names` or else from its cues. The European one is None."""
    items = zip(texts, names, _find_national_cues(texts), strict=True)
    codes = (resolve_parliament(name) if name else has_cue and detect_parliament(text) for text, name, has_cue in items)
    return [code if code and code != EUROPEAN_PARLIAMENT else None for code in codes]


def detect_common_parliament(texts: Sequence[str]) -> str | None:
    """Return the national parliament that enough of `texts`, a sample of one file, have the cues of."""
    counts = Counter(filter(None, select_national_parliaments(texts, [None] * len(texts))))
    codes = sorted(counts, key=lambda code: (code == UNKNOWN_PARLIAMENT, -counts[code]))
    return codes[0] if counts.total() >= max(_MIN_CUE_FRACTION * len(texts), 1) else None


def get_national_aliases(country_code: str) -> Mapping[str, Sequence[str]]:
    """Return the aliases that hold only in the debates of `country_code`, by entity id. An id may be empty."""
    aliases: Mapping[str, Sequence[str]] = _load_parliaments().get(country_code, {}).get("aliases", {})
    return aliases


def _find_national_cues(texts: Sequence[str]) -> list[bool]:
    """Return False for the `texts` without a national cue. RE2 is much faster than `re`, but is compiled per call."""
    if len(texts) < _MIN_PREFILTERED_COUNT:
        return [True] * len(texts)
    import pyarrow.compute as pc

    from ner.io.arrow_arrays import build_string_array

    heads = build_string_array([text[:CUE_SEARCH_LENGTH].encode(errors="replace").decode() for text in texts])
    regex = join_patterns(regex for code, regex in _join_cues().items() if code != EUROPEAN_PARLIAMENT)
    return list(pc.match_substring_regex(heads, regex).to_pylist())


@cache
def _load_parliaments() -> dict[str, dict[str, Any]]:
    return read_toml(DATA_DIRECTORY / "parliaments.toml")


@cache
def _join_cues() -> dict[str, str]:
    return {code: join_patterns(fields["cues"]) for code, fields in _load_parliaments().items() if "cues" in fields}
