"""Measure without labels whether all languages link the same entities, and count countries and the Union alike.

python benchmarks/cross_language.py REFERENCE [PART...]
"""

import datetime
import re
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import report

import ner
from ner import kb
from ner.annotation.config import AnnotatorConfig
from ner.kb.records import UNION_ID
from ner.kb_build.corpora import Corpora, read_cached_rows
from ner.languages import OFFICIAL_LANGUAGES
from ner.languages.language import read_toml
from ner.records import Speech
from ner.sources import verbatim
from ner.speeches.normalization import build_speech_row
from ner.speeches.roster import Roster
from ner.text.language_detection import detect_language
from ner.text.normalization import strip_accents

# Adjectives are not names in most languages, and a "name:" id is only a spelling.
EXCLUDED_ID_PREFIXES = ("nationality:", "language:", "name:")
# This many of the most frequent entities are trivial to link, and are not scored.
EXCLUDED_FREQUENT_ID_COUNT = 8
STEMS_FILE = Path(__file__).with_name("country_stems.toml")
STEM_PREFIX_PATTERN = "(?:anti|anty|pro|proti|αντι|анти|про)?"
# Dutch "Wit-Rusland" is one word, for Belarus.
WORD_PATTERN = re.compile(r"(?:[Ww]it-)?\w{3,}")
# A country is compared in a language only if its stems occur this often.
MIN_STEM_COUNT = 50


def find_linked_ids(annotator, texts):
    """Return the set of scored entity ids in each of `texts`."""
    id_lists = ([mention.entity_id for mention in mentions if mention.entity_id] for mentions in annotator.tag(texts))
    return [{entity_id for entity_id in ids if not entity_id.startswith(EXCLUDED_ID_PREFIXES)} for ids in id_lists]


def count_shared_ids(english_id_sets, translated_id_sets):
    """Return the number of ids that both sides of a pair have (`shared`), and the sum over both sides (`total`)."""
    frequencies = Counter(entity_id for ids in english_id_sets for entity_id in sorted(ids))
    frequent_ids = {entity_id for entity_id, _ in frequencies.most_common(EXCLUDED_FREQUENT_ID_COUNT)}
    counts = Counter()
    for english_ids, translated_ids in zip(english_id_sets, translated_id_sets, strict=True):
        counts["shared"] += len((english_ids & translated_ids) - frequent_ids)
        counts["total"] += len(english_ids - frequent_ids) + len(translated_ids - frequent_ids)
    return counts


def compute_f1(counts):
    return 2 * counts["shared"] / counts["total"] if counts["total"] else None


def compute_link_scores(reference_directory):
    """Return for each language the F1 on held-out debates (None if there are none), on held-out titles, and on both."""
    annotator, corpora = ner.load(stance=False), Corpora(reference_directory / "data/corpora", is_held_out_split=True)
    ids_by_english_text, scores = {}, {}
    for language in OFFICIAL_LANGUAGES:
        if language == "en":
            continue
        counts = []
        for pairs in (corpora.read_speech_pairs(language), corpora.read_title_pairs(language)):
            untagged_texts = sorted({pair.english for pair in pairs} - ids_by_english_text.keys())
            ids_by_english_text |= zip(untagged_texts, find_linked_ids(annotator, untagged_texts), strict=True)
            translated_id_sets = find_linked_ids(annotator, [pair.translation for pair in pairs])
            counts.append(count_shared_ids([ids_by_english_text[pair.english] for pair in pairs], translated_id_sets))
        scores[language] = (*map(compute_f1, counts), compute_f1(sum(counts, Counter())))
    return scores


def print_link_scores(reference_directory):
    """Print `compute_link_scores` for `reference_directory`, with the mean and the minimum of each column."""
    scores = compute_link_scores(reference_directory)
    columns = [[value for value in column if value is not None] for column in zip(*scores.values(), strict=True)]
    scores |= {"**Mean**": map(statistics.mean, columns), "**Minimum**": map(min, columns)}
    rows = [(name, *("" if value is None else f"{value:.3f}" for value in values)) for name, values in scores.items()]
    header = ("Language", "Debates", "Titles", "Both")
    report.print_table("The same linked entities as the English text: F1 on held-out text", header, rows)


def is_held_out_date(date):
    return date.day % 4 == 0


def list_counted_ids(mention):
    """Return the ids of the targets whose default count includes `mention`."""
    record = kb.load_entities().get(mention.entity_id)
    if not record:
        return [mention.entity_id]
    return [mention.entity_id, record.related_id, record.parent_id if mention.subtype == "nationality" else None]


def count_stem_uses(text, language, mentions, stems_by_country):
    """Count the words of `text` with a country's stem, by the country and by whether its default count has them."""
    patterns = (f"(?P<{code}>{stems.get(language, stems['default'])})" for code, stems in stems_by_country.items())
    pattern, counts = re.compile(f"{STEM_PREFIX_PATTERN}(?:{'|'.join(patterns)})"), Counter()
    for word in WORD_PATTERN.finditer(text):
        if match := pattern.match(strip_accents(word[0].casefold())):
            overlapping = (mention for mention in mentions if mention.start < word.end() and word.start() < mention.end)
            is_counted = any(f"country:{match.lastgroup}" in list_counted_ids(mention) for mention in overlapping)
            counts[match.lastgroup, is_counted] += 1
    return counts


def read_held_out_texts(reference_directory):
    """Return the speeches of the held-out sittings of 2021 to 2023 and of 2026, by language."""
    texts, roster, corpora = defaultdict(list), Roster(), reference_directory / "data/corpora"
    for path in sorted(corpora.glob("ep-cre-2021-2023/*.gz")):
        for speech in verbatim.read_records(path):
            if isinstance(speech, Speech) and is_held_out_date(speech.date):
                row = build_speech_row(speech, roster)
                texts[row["language"]].append(row["text"])
    for row in read_cached_rows(corpora / "ep-2026/speeches.jsonl.xz"):
        if is_held_out_date(datetime.date.fromisoformat(row["date"])):
            texts[detect_language(row["text"])].append(row["text"])
    return texts


def print_country_counts(reference_directory):
    """Print for each language the ratio of the words with a country's stem that the country's default count has."""
    annotator, texts, rows = ner.load(stance=False), read_held_out_texts(reference_directory), []
    for language in OFFICIAL_LANGUAGES:
        row, speeches = [language], list(zip(texts[language], annotator.tag(texts[language], language), strict=True))
        for stems in read_toml(STEMS_FILE).values():
            counts = sum((count_stem_uses(text, language, mentions, stems) for text, mentions in speeches), Counter())
            totals = {code: counts[code, True] + counts[code, False] for code in stems}
            ratios = [(counts[code, True] / total, code) for code, total in totals.items() if total >= MIN_STEM_COUNT]
            total, counted = counts.total(), sum(counts[code, True] for code in stems)
            row += total, f"{counted / total:.0%}" if total else "", "{:.0%} {}".format(*min(ratios)) if ratios else ""
        rows.append(row)
    header = ("Language", "Uses", "Counted", "Worst country", "Other uses", "Counted", "Worst country")
    report.print_table("Ten countries, and ten others, against their stems: held-out sittings", header, rows)


def print_union_counts(reference_directory):
    """Print for each language the Union's default count in the parallel debates, divided by that in English."""
    annotator, directory, rows = ner.load(stance=False), reference_directory / "data/corpora/europarl-parallel", []

    def count_mentions(language):
        """Return the Union's count in each speech, by the speech's id and by whether it is held out."""
        speeches = [row for row in read_cached_rows(directory / f"{language}.jsonl.xz") if row["aligned"] != "none"]
        keys = [(row["id"], is_held_out_date(datetime.date.fromisoformat(row["date"]))) for row in speeches]
        results = annotator.tag(("\n".join(row["paragraphs"]) for row in speeches), language)
        counts = (sum(UNION_ID in list_counted_ids(mention) for mention in mentions) for mentions in results)
        return dict(zip(keys, counts, strict=True))

    english_counts = count_mentions("en")
    for language in sorted({path.name[:2] for path in directory.glob("*.xz")} - {"en"}):
        counts, ratios = count_mentions(language), []
        for is_held_out in (False, True):
            keys = [key for key in counts.keys() & english_counts.keys() if key[1] == is_held_out]
            english_count = sum(map(english_counts.get, keys))
            ratios.append(f"{sum(map(counts.get, keys)) / english_count:.2f}" if english_count else "")
        rows.append((language, *ratios))
    report.print_table("The Union's count relative to English", ("Language", "Development", "Held out"), rows)


def print_coverage(reference_directory):
    """Print for each political group the ratio of its words in `reference_directory` whose language has a model."""
    config, roster, word_counts, tagged_counts = AnnotatorConfig(), Roster(), Counter(), Counter()
    paths = sorted((reference_directory / "data/corpora/ep-cre-2021-2023").glob("*.gz"))
    for speech in (record for path in paths for record in verbatim.read_records(path) if isinstance(record, Speech)):
        row = build_speech_row(speech, roster)
        group = row["speaker_group"] or "No group"
        word_counts[group] += row["word_count"]
        if config.select_model(row["language"]):
            tagged_counts[group] += row["word_count"]
    rows = [(group, f"{count:,}", f"{tagged_counts[group] / count:.2%}") for group, count in word_counts.most_common()]
    report.print_table("Words analysed in the sittings of 2021 to 2023", ("Group", "Words", "Analysed"), rows)


if __name__ == "__main__":
    parts = {"links": print_link_scores, "countries": print_country_counts, "union": print_union_counts}
    arguments = report.parse_arguments(__doc__, parts | {"coverage": print_coverage})
    for run_part in arguments.parts:
        run_part(arguments.reference)
