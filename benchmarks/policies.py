"""How completely policies and acts are linked in each language.

python benchmarks/policies.py WAREHOUSE

WAREHOUSE is a tagged warehouse of speeches in their original languages. Only the held-out sittings are used.
"""

import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import report

import ner

LANGUAGES = ("en", "de", "fr", "es", "it", "pl")
GAP_PATTERN = r"\w*(?:[ '’«“\"]+\w{1,5}){0,3}?[ '’«“\"-]+"
HELD_OUT_CONDITION = "day(date) % 4 = 0"
PATTERNS_BY_ID = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def find_uses(speeches, mentions):
    """Yield the language, the expected id and the match of each spelled-out use, and whether it has that id."""
    mentions_by_key = dict(iter(mentions[mentions.entity_id.isin(PATTERNS_BY_ID)].groupby(["speech_id", "entity_id"])))
    for speech in speeches[speeches.language.isin(LANGUAGES)].itertuples():
        for entity_id, patterns in PATTERNS_BY_ID.items():
            for match in re.finditer(patterns[speech.language].replace("~", GAP_PATTERN), speech.text, re.IGNORECASE):
                rows = mentions_by_key.get((speech.speech_id, entity_id))
                is_linked = rows is not None and any((rows.start_char < match.end()) & (rows.end_char > match.start()))
                yield speech.language, entity_id, match, is_linked


def print_recall(speeches, mentions):
    counts = Counter((language, is_linked) for language, _, _, is_linked in find_uses(speeches, mentions))
    totals = {language: counts[language, True] + counts[language, False] for language in LANGUAGES}
    rows = [(language, total, f"{counts[language, True] / total:.0%}") for language, total in totals.items() if total]
    report.print_table("Spelled-out uses of 20 policies and acts", ("Language", "Uses", "Linked"), rows)


def print_rates(speeches, mentions):
    mention_counts = mentions[mentions.subtype == "legislation"].merge(speeches, on="speech_id").language.value_counts()
    word_counts = speeches.groupby("language").word_count.sum()
    rows = [(code, f"{10_000 * count / word_counts[code]:.1f}") for code, count in sorted(mention_counts.items())]
    report.print_table("Mentions of legislation", ("Language", "Per 10,000 words"), rows)


if __name__ == "__main__":
    queries = (
        f"SELECT speech_id, language, text, word_count FROM counted_speeches WHERE {HELD_OUT_CONDITION}",
        f"SELECT speech_id, entity_id, subtype, start_char, end_char FROM mentions WHERE {HELD_OUT_CONDITION}",
    )
    tables = [ner.sql(query, sys.argv[1]) for query in queries]
    print_recall(*tables)
    print_rates(*tables)
