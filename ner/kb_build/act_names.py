"""Learn the names of acts, treaties, policies, programmes and funds from EuroVoc and from parallel titles."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from ner.kb.act_names import ACT_NAME_DIRECTORY, ActName, iterate_act_names
from ner.kb_build.alias_files import GENERATED_FILE_HEADER
from ner.kb_build.corpora import read_cached_rows
from ner.languages import ENGLISH, OFFICIAL_LANGUAGES, Language
from ner.linking.act_index import EUROPEAN, ActIndex, find_head, get_act_index, list_heads
from ner.linking.act_search import find_act_names
from ner.text.tokens import tokenize_texts

log = logging.getLogger(__name__)

_OUTPUT_DIRECTORY = ACT_NAME_DIRECTORY / "learned"
_AUTHORITY_TABLES = ("eurovoc", "eu-programme")
_SEGMENT_SEPARATOR_PATTERN = re.compile(r"\s[-–—]\s|\s?:\s|[()*]+")
_PERIOD_PATTERN = re.compile(r"\s*\b20\d\d[-–/]20\d\d")
_ARTICLE_PATTERN = re.compile("^(?:An?|The) ")
_SUBJECT_HEADS = (":directive", ":regulation", ":convention", ":strategy", ":fund")

# The translations of one text, by language code.
type Translations = Mapping[str, str]


def build_act_names(authority_directory: Path, titles_path: Path, output_directory: Path = _OUTPUT_DIRECTORY) -> None:
    """Rewrite the learned names from the tables in `authority_directory` and the parallel titles at `titles_path`."""
    titles = [row["titles"] for row in read_cached_rows(titles_path) if "en" in row["titles"] and not row["repeat"]]
    labels = [
        {code: names[0] for code, names in row["names"].items() if names}
        for table in _AUTHORITY_TABLES
        for row in read_cached_rows(authority_directory / f"{table}.jsonl.xz")
    ]
    for code in sorted(set(OFFICIAL_LANGUAGES) - {ENGLISH.code}):
        names = _select_new_names(_translate_segments(labels + titles, code), Language.from_code(code))
        _write_names(output_directory / f"{code}.toml", names)
        log.info("%s: %d names.", code, len(names))


def _translate_segments(texts: list[Translations], code: str) -> Iterator[ActName]:
    """Yield the translation of each part of `texts` that is, in English, a name or the subject of a name."""
    for translations in texts:
        segments, translated_segments = (_split_segments(translations.get(key, "")) for key in (ENGLISH.code, code))
        if len(segments) == len(translated_segments):
            for segment, translation in zip(segments, translated_segments, strict=True):
                if segment != translation and not translation.isupper():
                    yield from (name._replace(text=translation) for name in _identify_segment(segment))


@cache
def _identify_segment(segment: str) -> list[ActName]:
    """Return the names or subjects that the whole of the English `segment` is."""
    index, segment = get_act_index(ENGLISH), _ARTICLE_PATTERN.sub("", segment)
    symbols = index.analyze_text(segment) or ()
    # A subject of one word, such as "return", has too many senses.
    if len(symbols) < 2:
        return []
    if [match[:2] for match in find_act_names(tokenize_texts([segment]), index)[0]] == [(0, len(segment))]:
        return [ActName(segment, index.find_targets(symbols)[0])]
    heads = () if find_head(symbols) or EUROPEAN in symbols else _SUBJECT_HEADS
    targets = ((target, head) for head in heads for target in index.find_targets((*symbols, head))[:1])
    return [ActName(segment, target, is_subject=True) for target, head in targets if head in list_heads(target)]


def _split_segments(text: str) -> list[str]:
    return list(filter(None, map(str.strip, _SEGMENT_SEPARATOR_PATTERN.split(_PERIOD_PATTERN.sub("", text)))))


def _select_new_names(translations: Iterable[ActName], language: Language) -> list[ActName]:
    """Return the `translations` that add a key to the curated names. A head noun must be translated as one."""
    candidates = sorted(name for name in set(translations) if "{}" not in name.target)
    curated_names = list(iterate_act_names(language, kinds=("curated",)))
    curated_index, full_index = ActIndex(language, curated_names), ActIndex(language, curated_names + candidates)
    names = []
    for name in candidates:
        added_head = list_heads(name.target)[:1] if name.is_subject else ()
        symbols, known_symbols = full_index.analyze_text(name.text) or (), curated_index.analyze_text(name.text)
        is_known = known_symbols and curated_index.find_targets(known_symbols + added_head)
        lacks_head = not name.is_subject and list_heads(name.target) and not find_head(symbols)
        if len(symbols + added_head) > 1 and not is_known and not lacks_head:
            names.append(name)
    return names


def _write_names(path: Path, names: list[ActName]) -> None:
    lines = [GENERATED_FILE_HEADER]
    for section in ("names", "subjects"):
        texts_by_target = defaultdict(list)
        for name in sorted(names, key=lambda name: name.target):
            if name.is_subject == (section == "subjects"):
                texts_by_target[name.target].append(name.text)
        lines.append(f"\n[{section}]\n")
        lines += [f'"{key}" = {json.dumps(texts, ensure_ascii=False)}\n' for key, texts in texts_by_target.items()]
    path.write_text("".join(lines), encoding="utf-8")
