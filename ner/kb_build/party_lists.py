"""Read the national parties from Party Facts and from the Parliament's list, with the names that are safe to link."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from babel.languages import get_official_languages

from ner.kb_build import source_lists
from ner.kb_build.source_lists import SourceRecord, convert_country_code, read_csv_rows
from ner.languages import OFFICIAL_LANGUAGES
from ner.text.normalization import compute_folded_slug

_FIRST_YEAR = 1999
# A European party without members in the Parliament is listed if it has had this percentage of the votes.
_MIN_VOTE_PERCENTAGE = 4
# A name that active parties have in this many countries, such as "Democratic Party", is generic.
_MIN_GENERIC_COUNTRY_COUNT = 5
_MIN_ACRONYM_LENGTH, _MIN_WORD_COUNT = 3, 3
_PLACEHOLDER_PATTERN = re.compile(
    r"(?i)\W*$|(ind[eé]pend|indipend|onafhankelijk|független|parteilos|bezpartyjn|nezávisl|nezavisn)\w*\W*$"
    "|sans parti|divers|liste "
)
_ANNOTATION_PATTERN = re.compile(r"\s*[(\[].*?[)\]]|^\w+: | e\.V\.$")
_GREEK_OR_CYRILLIC_PATTERN = re.compile("[\u0370-\u04ff]")


def read_parties(directory: Path) -> Iterator[SourceRecord]:
    """Yield the parties of Party Facts since `_FIRST_YEAR`, and then those of the Parliament's list."""
    member_parties = [
        row | {"country": convert_country_code(row["country_code"])}
        for row in source_lists.read_parliament_list(directory, "national_parties")
        if not _PLACEHOLDER_PATTERN.match(_ANNOTATION_PATTERN.sub("", row["label"]))
    ]
    rows = read_csv_rows(directory / "political-parties/partyfacts-core-parties.csv")
    records, obsolete_names = list(_read_party_facts(directory, rows, member_parties)), _find_obsolete_names(rows)
    for row in member_parties:
        label, acronym = _ANNOTATION_PATTERN.sub("", row["label"]), row["short_label"] or ""
        # A slogan or a coalition partner may follow a dash.
        name, *other_parts = re.split(" [-–] ", label)
        names = name, label, *_keep_long_acronym(acronym), name.partition("-")[0], *other_parts
        initials = "".join(word[0] for word in re.findall(r"\w+", row["label"]))
        # The list makes up an abbreviation for each party that has none.
        is_initialism = acronym.upper() in (initials.upper(), re.sub("[^A-Z]", "", initials)[: len(acronym)])
        aliases: tuple[str, ...] = (name, acronym) if is_initialism and not row["end_date"] else (name,)
        records.append(SourceRecord("party", names, aliases, "", row["country"], may_be_new=not row["end_date"]))
    countries_by_key = defaultdict(set)
    for record in records:
        for name in (*record.names, *record.aliases):
            countries_by_key[compute_folded_slug(name)].add(record.country)
    for record in records:
        aliases = tuple(
            alias
            for name in record.aliases
            if name not in obsolete_names
            for alias in _restrict_languages(name, record.country, countries_by_key[compute_folded_slug(name)])
        )
        yield record._replace(aliases=aliases)


def _find_obsolete_names(rows: list[dict[str, str]]) -> set[str]:
    """Return the generic names that only dissolved parties had. "Partia Demokratyczna" now means a foreign party."""
    active_rows = [row for row in rows if not row["year_last"] and row["name_english"]]
    country_counts = Counter(name for name, _ in {(row["name_english"], row["country"]) for row in active_rows})
    generic_names = {row["name"] for row in rows if country_counts[row["name_english"]] >= _MIN_GENERIC_COUNTRY_COUNT}
    return generic_names - {row["name"] for row in active_rows}


def _read_party_facts(
    directory: Path, rows: list[dict[str, str]], member_parties: list[dict[str, str]]
) -> Iterator[SourceRecord]:
    id_rows = read_csv_rows(directory / "political-parties/wikidata.csv")
    id_rows_by_party = {row["partyfacts_id"]: row for row in id_rows}
    member_names = {(row["country"], compute_folded_slug(row["label"])) for row in member_parties}
    member_acronyms = {(row["country"], row["short_label"]) for row in member_parties if not row["end_date"]}
    areas = source_lists.read_areas_by_country(directory)
    # Of two parties with one name, the later one comes first and gets the name.
    for row in sorted(rows, key=lambda row: -int(row["year_last"] or 9999)):
        country, id_row = convert_country_code(row["country"]), id_rows_by_party.get(row["partyfacts_id"], {})
        if row["technical"] or not country or int(row["year_last"] or 9999) < _FIRST_YEAR:
            continue
        english_names = _split_names(id_row.get("name", ""), row["name_english"])
        other_names = filter(_GREEK_OR_CYRILLIC_PATTERN.search, _split_names(row["name_other"]))
        native_names = (*_split_names(row["name"], id_row.get("name_native", "")), *other_names)
        names = tuple(dict.fromkeys((*english_names, *native_names)))
        has_members = any((country, compute_folded_slug(name)) in member_names for name in names)
        # A short name, such as "Spring" or "National Movement", is an ordinary phrase unless the party is well known.
        aliases = [
            name for name in names if len(name.split()) >= _MIN_WORD_COUNT or (has_members and name in native_names)
        ]
        aliases += [row["name_short"]] if (country, row["name_short"]) in member_acronyms else []
        is_large = float(row["share"] or 0) >= _MIN_VOTE_PERCENTAGE and int(row["share_year"] or 0) >= _FIRST_YEAR
        may_be_new = has_members or (is_large and areas[country][1] == "Europe")
        if names:
            names += _keep_long_acronym(row["name_short"])
            yield SourceRecord("party", names, tuple(aliases), id_row.get("wikidata_id", ""), country, may_be_new)


def _keep_long_acronym(acronym: str) -> tuple[str, ...]:
    return (acronym,) if len(acronym) >= _MIN_ACRONYM_LENGTH else ()


def _split_names(*cells: str) -> tuple[str, ...]:
    names = (_ANNOTATION_PATTERN.sub("", name.strip()) for cell in cells for name in cell.split(" / "))
    return tuple(name.replace("--", "–").strip("\u200e ") for name in names if name)


def _restrict_languages(name: str, country: str, homonym_countries: set[str]) -> list[str]:
    """Return `name` for the languages in which it denotes the party of `country`, and no party of another country."""
    if len(name) < _MIN_ACRONYM_LENGTH:
        return []
    if homonym_countries == {country} and " " in name:
        return [name]
    ambiguous_codes = {code for other in homonym_countries - {country} for code in _list_languages(other)}
    # English is spoken about every country, so it gets no acronym or single word.
    return [f"{name}@{code}" for code in _list_languages(country) if code not in {"en", *ambiguous_codes}]


def _list_languages(country: str) -> list[str]:
    return [code for code in get_official_languages(country, de_facto=True) if code in OFFICIAL_LANGUAGES]
