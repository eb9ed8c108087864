"""Test alias learning on a few sentences, with spelling similarity in place of the encoder."""

import argparse
import json
import lzma
import tomllib
from collections import Counter
from string import ascii_lowercase

import numpy as np
import pytest
from rapidfuzz import fuzz

from ner.cli.knowledge_base import register_subcommand
from ner.dictionary.entries import Entry
from ner.errors import PlenaryError
from ner.kb_build import alias_files, core_aliases
from ner.kb_build.alias_filters import drop_misaligned_aliases
from ner.kb_build.alias_mining import EnglishNameIndex
from ner.kb_build.official_names import read_cldr_names
from ner.kb_build.registry import learn_aliases
from ner.languages import Language

TRANSLATIONS = {"European Central Bank": "Europäische Zentralbank", "Nitrates Directive": "Nitratrichtlinie"}
SENTENCE_TEMPLATES = [
    {"en": "We need the {} today.", "de": "Wir brauchen heute die {}."},
    {"en": "They criticised the {} again.", "de": "Sie kritisierten die {} erneut."},
    {"en": "The {} matters.", "de": "Die {} zählt."},
    {"en": "Who defends the {}?", "de": "Wer verteidigt die {}?"},
]


class SpellingEmbedder:
    def embed_phrases(self, phrases):
        counts = np.array([[phrase.lower().count(letter) for letter in ascii_lowercase] for phrase in phrases]) + 1e-9
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    def compute_similarities(self, pairs):
        return [np.sqrt(fuzz.ratio(*pair) / 100) for pair in pairs]

    def save_cache(self):
        pass


def encode_rows(rows):
    return lzma.compress("".join(json.dumps(row) + "\n" for row in rows).encode())


@pytest.fixture
def alias_path(write_file, monkeypatch):
    """Redirect the generated files to a temporary directory, and return the German alias file."""
    path = write_file("learned/de.toml", '[searched]\n"country:FR" = ["Obsolet"]\n[registry]\n"city:rome" = ["Rom"]\n')
    monkeypatch.setattr(alias_files, "LEARNED_ALIAS_DIRECTORY", path.parent)
    monkeypatch.setattr(core_aliases, "WORD_FACTORS_FILE", write_file("word_factors.toml", "fi = 1.4\n"))
    return path


def test_core_aliases_are_learned_from_parallel_text_and_registry_section_is_kept(alias_path, write_file, tmp_path):
    for code, names in (("en", TRANSLATIONS), ("de", TRANSLATIONS.values())):
        texts = [templates[code].format(name) for name in names for templates in SENTENCE_TEMPLATES]
        rows = ({"id": index, "source": "ntrex", "text": text} for index, text in enumerate(texts))
        write_file(f"corpora/news-parallel/{code}.jsonl.xz", encode_rows(rows))
    core_aliases.build_core_aliases(tmp_path / "corpora", ["de"], SpellingEmbedder())
    sections = tomllib.loads(alias_path.read_text(encoding="utf-8"))
    assert sections["searched"]["institution:european-central-bank"] == ["Europäische Zentralbank"]
    assert sections["searched"]["legislation:nitrates-directive"] == ["Nitratrichtlinie"]
    assert sections["searched"]["country:FR"] == ["Frankreich"]
    assert sections["registry"] == {"city:rome": ["Rom"]}
    word_factors = tomllib.loads((tmp_path / "word_factors.toml").read_text())
    assert word_factors["fi"] == 1.4 and 1 < word_factors["de"] < 1.4


@pytest.mark.parametrize(("code", "message"), [("de", "no parallel text"), ("xx", "xx/language.toml is missing")])
def test_command_rejects_missing_input_and_overwrites_nothing(alias_path, tmp_path, code, message):
    parser = argparse.ArgumentParser()
    register_subcommand(parser.add_subparsers())
    arguments = parser.parse_args(["kb", "core", str(tmp_path), "--languages", code, "--workspace", str(tmp_path)])
    with pytest.raises(PlenaryError, match=message):
        arguments.handler(arguments)
    assert "Obsolet" in alias_path.read_text()


def test_registry_aliases_include_official_names_and_similar_mentions(write_file, tmp_path):
    labels = {"Andean Community": "Andengemeinschaft (CAN)", "aircraft fleet": "Luftflotte", "General Court": "Gericht"}
    write_file(
        "eurovoc.jsonl.xz", encode_rows({"names": {"en": [key], "de": [label]}} for key, label in labels.items())
    )
    entries = [Entry("Espoo Convention", "MISC", "registry", "treaty", "treaty:espoo-convention")]
    english_index = EnglishNameIndex(entries, Counter({("Oslo Convention", "MISC"): 1}), SpellingEmbedder())
    counts = Counter((name, "MISC") for name in ("Espoo Konvention", "Oslo Konvention", "Weihnachtsmarkt"))
    assert learn_aliases(Language.from_code("de"), counts, english_index, tmp_path) == {
        "Andengemeinschaft": "organisation:andean-community",
        "Espoo Konvention": "treaty:espoo-convention",
    }


def test_name_shared_by_country_and_capital_denotes_the_country():
    assert read_cldr_names(Language.from_code("es"))["Túnez"] == "country:TN"


def test_curated_alias_is_not_learned_for_another_entity():
    aliases = {"ETS": "institution:court-of-justice", "Polska": "country:PL"}
    assert drop_misaligned_aliases(aliases, Language.from_code("pl")) == {"Polska": "country:PL"}
