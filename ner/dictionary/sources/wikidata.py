"""Read results of Wikidata's query service, fetched on demand or saved as CSV, TSV or JSON."""

import json
import os
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from ner.dictionary.entries import Entry, expand_aliases
from ner.errors import PlenaryError
from ner.io import web
from ner.io.tables import Row
from ner.languages import OFFICIAL_LANGUAGES
from ner.records import MEMBER_PREFIX
from ner.version import VERSION

ENDPOINT_VARIABLE, CONTACT_VARIABLE = "PLENARY_WIKIDATA_URL", "PLENARY_CONTACT"
_DEFAULT_ENDPOINT = "https://query.wikidata.org/sparql"

# P1906 and P1313 are the offices of a sovereign state's (Q3624078) heads of state and of government. P39 is an
# office held, from P580 to P582.
_OFFICE_TITLES = (
    "European Commissioner",
    "President of the European Commission",
    "President of the European Council",
    "President of the European Parliament",
    "President of the European Central Bank",
    "High Representative of the Union for Foreign Affairs and Security Policy",
    "European Ombudsman",
    "President of the Eurogroup",
    "President of the European Investment Bank",
    "Secretary-General of the United Nations",
    "Secretary General of NATO",
    "Secretary General of the Council of Europe",
    "Director-General of the World Health Organization",
    "Director-General of the World Trade Organization",
    "Managing Director of the International Monetary Fund",
)
_OFFICE_HOLDER_PATTERN = (
    "{ ?country wdt:P31 wd:Q3624078 ; wdt:P1906|wdt:P1313 ?office } UNION "
    f"{{ VALUES ?title {{ {' '.join(f'{json.dumps(title)}@en' for title in _OFFICE_TITLES)} }} "
    "?class rdfs:label|skos:altLabel ?title . ?office wdt:P279* ?class } "
    "?person p:P39 ?held ; wdt:P31 wd:Q5 . ?held ps:P39 ?office ; pq:P580 ?start . "
    "MINUS { ?held wikibase:rank wikibase:DeprecatedRank } "
    "OPTIONAL { ?held pq:P582 ?end } OPTIONAL { ?person wdt:P1186 ?id } "
    "FILTER(YEAR(COALESCE(?end, ?start)) >= 1990 || !BOUND(?end) && YEAR(?start) >= 1950)"
)
# The variable that each query selects, and its graph pattern. P1186 is the Parliament's number of a
# member, Q24649 the class "European political party", and Q392918 the class "agency of the European Union".
QUERIES = {
    "meps": ("mep", "?mep wdt:P1186 ?id ."),
    "parties": ("party", "?party wdt:P31 wd:Q24649 ."),
    "agencies": ("agency", "?agency wdt:P31/wdt:P279* wd:Q392918 ."),
    "office-holders": ("person", _OFFICE_HOLDER_PATTERN),
}
# The type and the subtype that the suffix of a variable's name implies.
_TYPES_BY_SUFFIX: dict[str, tuple[str | None, str | None]] = {
    "mep": ("PER", "mep"),
    "human": ("PER", None),
    "person": ("PER", None),
    "party": ("ORG", "party"),
    "group": ("ORG", "group"),
    "agency": ("ORG", "agency"),
}
_ITEM_ID_PATTERN = re.compile(r"(?:^|/)(Q\d+)>?$")
_DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d")
_LITERAL_PATTERN = re.compile(r'"(.*)"(?:@[\w-]+|\^\^.*)')
_MEMBER_EXPORT_COLUMNS = {"item", "id", "name"}


def is_header(columns: list[str]) -> bool:
    """Return whether the normalised `columns` are the header of a saved query result."""
    return any(column and f"{column}label" in columns for column in columns) or _MEMBER_EXPORT_COLUMNS.issubset(columns)


def build_entries(rows: Iterable[Row], source: str, type_override: str | None) -> Iterator[Entry]:
    """Yield entries for the labelled variables of `rows`. `type_override` applies to the first variable."""
    rows = list(rows)
    offices_by_item = _collect_offices(rows)
    for row in rows:
        if _MEMBER_EXPORT_COLUMNS.issubset(row):
            row = {"mep": row["item"], "meplabel": row["name"], "id": row["id"]}
        for index, variable in enumerate(name for name in row if f"{name}label" in row):
            implied_types = (types for suffix, types in _TYPES_BY_SUFFIX.items() if variable.endswith(suffix))
            type_, subtype = next(implied_types, (None, None))
            alias = ""
            if index == 0:
                type_, alias = type_override or type_, _parse_literal(row.get("alias", ""))
                if not type_:
                    raise PlenaryError(f"{source}: the type of ?{variable} is unknown. Set it, as in ORG={source}.")
            item_match, label = _ITEM_ID_PATTERN.search(row[variable]), _parse_literal(row[f"{variable}label"])
            # For an item without a label in the requested language, the service returns the item's id.
            if not type_ or not item_match or label in ("", item_match[1]):
                continue
            member_number = _parse_literal(row.get("id", "")) if variable in ("mep", "person") else ""
            entity_id = MEMBER_PREFIX + member_number if member_number else f"wikidata:{item_match[1]}"
            offices = offices_by_item.get(row[variable])
            entry = Entry(label, type_, source, subtype, entity_id, wikidata_id=item_match[1], offices=offices)
            # An office-holder's single-word aliases are family names, which cannot be linked without a date.
            yield from expand_aliases(entry, [alias] if " " in alias or not offices else [])


def parse_json_rows(response_body: str | bytes, source: str) -> list[Row]:
    """Parse the SPARQL JSON result `response_body`. `source` names it in the error message."""
    try:
        document = json.loads(response_body)
        return [
            {name.lower(): binding.get(name, {}).get("value", "") for name in document["head"]["vars"]}
            for binding in document["results"]["bindings"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise PlenaryError(f"{source} is not a complete SPARQL result in JSON ({error}).") from error


def fetch_rows(query_name: str) -> list[Row]:
    """Run the query `QUERIES[query_name]` on the query service."""
    if query_name not in QUERIES:
        raise PlenaryError(f"Unknown query wikidata:{query_name}. Choose from {', '.join(QUERIES)}.")
    variable, pattern = QUERIES[query_name]
    office_variables = "?officeLabel ?start ?end " if pattern is _OFFICE_HOLDER_PATTERN else ""
    query = (
        f"SELECT ?{variable} ?{variable}Label ?id ?alias {office_variables}WHERE {{ {pattern} "
        f'OPTIONAL {{ ?{variable} skos:altLabel ?alias FILTER(LANG(?alias) = "en") }} '
        'SERVICE wikibase:label { bd:serviceParam wikibase:language "en,mul" . } }'
    )
    return _run_query(query)


def fetch_act_rows(first_year: int) -> list[Row]:
    """Return a row for each title of each regulation, directive and decision since `first_year`."""
    # P476 is the CELEX number, and P1813 the short name.
    return _run_query(
        "SELECT ?act ?celex ?label ?title ?language WHERE { ?act wdt:P476 ?celex . "
        f'FILTER(REGEX(?celex, "^3[0-9]{{4}}[RLD][0-9]{{4}}$") && ?celex >= "3{first_year}") '
        "?act rdfs:label|skos:altLabel|wdt:P1813 ?title . BIND(LANG(?title) AS ?language) "
        f"FILTER(?language IN ({', '.join(map(json.dumps, sorted(OFFICIAL_LANGUAGES)))})) "
        'OPTIONAL { ?act rdfs:label ?label FILTER(LANG(?label) = "en") } }'
    )


def _run_query(query: str) -> list[Row]:
    endpoint = os.environ.get(ENDPOINT_VARIABLE, _DEFAULT_ENDPOINT)
    # Wikimedia's policy asks for the word "bot" and for contact details, while the Parliament's forbids personal data.
    contact = quote(os.environ.get(CONTACT_VARIABLE, ""), safe=f" {string.punctuation}")
    user_agent = f"plenary-bot/{VERSION} ({contact})".removesuffix(" ()")
    url, source = web.extend_url(endpoint, query={"query": query}), f"The response from {web.redact_url(endpoint)}"
    body = web.fetch_bytes(url, accept="application/sparql-results+json", user_agent=user_agent)
    if not (rows := parse_json_rows(body or b"", source)):
        raise PlenaryError(f"{source} contains no names.")
    return rows


def _collect_offices(rows: Iterable[Row]) -> dict[str, str]:
    """Return the value of `Entry.offices` for each person's item."""
    offices_by_item = defaultdict(set)
    for row in rows:
        # The service returns an unknown date as an IRI, which the pattern does not match.
        start, end = (_DATE_PATTERN.match(_parse_literal(row.get(column, ""))) for column in ("start", "end"))
        title = _parse_literal(row.get("officelabel", "")).replace("|", " ")
        if start and title and row.get("person"):
            offices_by_item[row["person"]].add(f"{title} {start[0]}/{end[0] if end else ''}")
    return {item: "|".join(sorted(offices)) for item, offices in offices_by_item.items()}


def _parse_literal(cell: str) -> str:
    match = _LITERAL_PATTERN.fullmatch(cell)
    return match[1].replace('\\"', '"') if match else cell
