"""The sequence of passes, and the pass that `linked_by` names."""

import cProfile
import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from marked_text import list_ids, parse_marked_text

import ner
from ner.linking.context import SpeakerContext
from ner.linking.corpus.resolver import CORPUS_PASSES
from ner.linking.linker import LINK_PASSES


def list_linked_by(annotator, marked_text):
    text, spans = parse_marked_text(marked_text)
    contexts = [SpeakerContext(date=date(2022, 5, 5))]
    [passage] = annotator.annotate_passages([text], "en", contexts, stored_spans=[spans])
    return [passage.provenance.get(mention.start) for mention in passage.mentions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We met [Zorbex ORG] in France.", [None, "dictionary"]),
        ("See Directive 2004/18/EC and Directive 2006/123/EC.", ["citation", "registry"]),
        ("We back the [Stability Pact MISC] for [South-East Europe LOC].", ["adjacent_mentions"]),
        ("We met [Oxfam ORG].", ["alias"]),
        ("The [Putin regime MISC] lies.", ["person_compound"]),
        ("Free [Olga Brandvold PER]. Ms [Brandvold PER] is ill.", ["full_name", "partial_name"]),
        ("I thank Commissioner [Breton MISC].", ["partial_name"]),
        ("We remember [Bucha PER].", ["person_alias"]),
        ("We voted with PiS.", ["missed_name"]),
        ("We flew to the US state of Georgia.", ["dictionary", "context"]),
        ("The Polish Parliament voted.", ["dictionary", None]),
        ("I speak for the Socialist Group.", ["group_date"]),
        ("We passed a regulation on screening.", ["act_title"]),
        ("The [Global Fisheries Forum ORG] ([GFF ORG]) met.", ["abbreviation"] * 2),
    ],
)
def test_linked_by_names_the_pass_that_set_the_id(annotator, text, expected):
    assert list_linked_by(annotator, text) == expected


def test_linked_by_names_a_correction_only_if_it_changes_the_id(write_file):
    rules = "action,name,target\nlink,Brussels,European Commission\nlink,France,country:FR\nlink,Georgia,\n"
    annotator = ner.load(links=write_file("links.csv", rules))
    assert list_linked_by(annotator, "[Brussels LOC] asked France about Georgia.") == ["correction", "dictionary", None]


def test_a_pass_can_be_omitted(annotator):
    text = "We met [Oxfam ORG] and [Angela Merkel PER]."
    passes = [link_pass for link_pass in LINK_PASSES if link_pass.name != "alias"]
    assert list_ids(text) == ["organisation:oxfam", "person:angela-merkel"]
    assert list_ids(text, "en", replace(annotator, link_passes=passes)) == [None, "person:angela-merkel"]


def test_the_documentation_lists_the_passes_in_order():
    documentation = (Path(__file__).parents[2] / "docs/linking.md").read_text(encoding="utf-8")
    section = documentation.partition("## How a link was made")[2].partition("\n## ")[0]
    names = [link_pass.name for link_pass in LINK_PASSES]
    assert re.findall(r"^\| `(\w+)`", section, re.MULTILINE) == ["dictionary", "citation", *names, *CORPUS_PASSES]


def test_call_count_grows_linearly_with_the_length_of_a_speech():
    def count_calls(repetition_count):
        with cProfile.Profile() as profile:
            list_ids("[Mali LOC] rolnicy tracą. Mówię [Kremlowi MISC] o [Rosji LOC]. " * repetition_count, "pl")
        return sum(entry.callcount for entry in profile.getstats())

    # The first call loads the indexes.
    count_calls(1)
    assert count_calls(400) < 4.5 * count_calls(100)
