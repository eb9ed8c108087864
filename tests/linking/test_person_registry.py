"""Test the linking of given spans to the people in the registry."""

import json
import re
from datetime import date

import pytest

import ner
from ner.cli.main import main
from ner.linking.context import SpeakerContext
from ner.linking.person_names import PersonIndex
from ner.records import Span
from ner.text.tokens import tokenize_texts

NAMESAKE_MEMBERS = [("mep:28370", "Vittorio Prodi")]


def link_spans(annotator, marked_text, iso_date=None, language="en", type_="PER", speech_id=None, **people_by_role):
    """Return the mentions for the spans in square brackets in `marked_text`, without running the tagger."""
    text, spans = "", []
    for index, part in enumerate(re.split(r"[][]", marked_text)):
        if index % 2:
            spans.append(Span(len(text), len(text) + len(part), type_))
        text += part
    indexes = {role: PersonIndex(people) for role, people in people_by_role.items()}
    context = SpeakerContext(**indexes, date=date.fromisoformat(iso_date) if iso_date else None, speech_id=speech_id)
    [mentions] = annotator.build_mentions(tokenize_texts([text]), language, [spans], [[]], [context])
    return mentions


@pytest.fixture
def link_name(annotator):
    return lambda *arguments, **options: link_spans(annotator, *arguments, **options)[-1].entity


@pytest.mark.parametrize(
    ("language", "name"),
    [
        ("en", "Putin"), ("pl", "Władimira Putina"), ("el", "Πούτιν"), ("bg", "Путин"), ("fr", "Poutine"),
        ("lt", "Putinui"), ("cs", "Putinova"), ("de", "Präsident Putin"), ("fi", "Putinin"),
    ],
)  # fmt: skip
def test_person_has_the_same_id_in_every_language(link_name, language, name):
    entity = link_name(f"[{name}]", language=language)
    assert (entity.entity_id, entity.name) == ("person:vladimir-putin", "Vladimir Putin")


@pytest.mark.parametrize(
    ("text", "iso_date", "expected"),
    [
        ("Commissioner [Michel]", "2007-03-01", "Louis Michel"),
        ("President [Michel]", "2022-03-01", "Charles Michel"),
        ("President [Michel]", None, None),
        ("Commissioner [Orban]", "2008-03-01", "Leonard Orban"),
        ("Mr [Orban]", "2011-03-01", "Viktor Orbán"),
        ("Mr [Cameron]", "2012-03-01", "David Cameron"),
        ("Mr [Cameron]", "2001-03-01", None),
        ("Prime Minister [Costa]", "2021-03-01", "António Costa"),
        ("Mr [Costa]", "2021-03-01", None),
        ("[Hunter Biden]", "2021-03-01", "Hunter Biden"),
        ("Mr [Cook]", "2001-03-01", None),
    ],
)
def test_dates_and_titles_disambiguate_namesakes(link_name, text, iso_date, expected):
    entity = link_name(text, iso_date)
    assert (entity.name if entity.entity_id else None) == expected


@pytest.mark.parametrize(
    ("text", "iso_date", "speakers", "expected"),
    [
        ("We heard Mr [Prodi].", "2007-05-22", [], "Romano Prodi"),
        ("We heard Mr [Prodi].", "2007-05-22", NAMESAKE_MEMBERS, "Vittorio Prodi"),
        ("Madam President, Mr [Prodi] is right.", "2007-05-22", NAMESAKE_MEMBERS, "Vittorio Prodi"),
        ("We heard the Italian Prime Minister, Mr [Prodi].", "2007-05-22", NAMESAKE_MEMBERS, "Romano Prodi"),
        ("I back the [Prodi] report.", "2007-05-22", [], "Vittorio Prodi"),
        ("We heard Mr [Prodi].", "2011-05-22", [], None),
        ("It began under President [Prodi].", "2011-05-22", [], "Romano Prodi"),
    ],
)
def test_context_disambiguates_an_office_holder_from_a_member(link_name, text, iso_date, speakers, expected):
    entity = link_name(
        text, iso_date, debate_speakers=speakers, sitting_speakers=NAMESAKE_MEMBERS, current_members=NAMESAKE_MEMBERS
    )
    assert (entity.name if entity.entity_id else None) == expected


@pytest.mark.parametrize("speaker_id", ["mep:28267", "person:28267", "speaker:josep-borrell-fontelles"])
def test_speaker_has_the_same_id_in_every_source(link_name, speaker_id):
    speakers = [(speaker_id, "Josep Borrell Fontelles")]
    for text in ("Mr [Borrell]", "[Josep Borrell Fontelles]"):
        assert (
            link_name(text, "2022-03-01", debate_speakers=speakers, sitting_speakers=speakers).entity_id == "mep:28267"
        )


def test_misclassified_office_holder_is_linked_but_a_prize_is_not(link_name):
    assert link_name("the [Putin] regime", "2022-03-01", type_="MISC").name == "Vladimir Putin"
    assert link_name("this year's [Sakharov]", "2022-03-01", type_="MISC").entity_id is None


def test_tag_command_uses_the_date_of_each_line(tmp_path, capsys):
    dates = ("2007-03-01", "2022-03-01T09:00:00", "1/3/2022")
    lines = [json.dumps({"text": "We all agree with Mr Michel on this.", "date": value}) for value in dates]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    main(["tag", str(tmp_path / "in.jsonl")])
    names = [json.loads(line)["entities"][0]["entity_name"] for line in capsys.readouterr().out.splitlines()]
    assert names == ["Louis Michel", "Charles Michel", "Michel"]


def test_correction_can_target_a_registry_person(tmp_path):
    (tmp_path / "links.csv").write_text("action,name,target\nlink,Angie,Angela Merkel\n")
    annotator = ner.load(links=tmp_path / "links.csv")
    mentions = link_spans(annotator, "We told Mrs [Angie] that [Angela Merkel] had left.")
    assert [mention.entity_id for mention in mentions] == ["person:angela-merkel"] * 2


def test_former_member_keeps_the_id_but_not_the_member_subtype(link_name):
    member = link_name("Mr [Buzek]", "2010-03-01", current_members=[("mep:28269", "Jerzy Buzek")])
    former_member = link_name("Mr [Buzek]", "2025-03-01")
    assert member.entity_id == former_member.entity_id == "mep:28269"
    assert (member.subtype, former_member.subtype) == ("mep", "public figure")


@pytest.mark.parametrize(
    ("iso_date", "expected"),
    [("2009-07-13", "mep"), ("2009-07-14", "public figure"), ("2022-03-01", "public figure"), (None, "public figure")],
)
@pytest.mark.parametrize("speakers", [[], [("mep:28267", "Josep Borrell Fontelles")]])
def test_subtype_depends_on_the_date_even_if_the_person_speaks_on_that_date(link_name, iso_date, expected, speakers):
    entity = link_name("Mr [Borrell]", iso_date, debate_speakers=speakers, sitting_speakers=speakers)
    assert (entity.entity_id, entity.subtype) == ("mep:28267", expected)


def test_subtype_depends_on_the_seat_dates_in_a_user_dictionary(write_file):
    rows = "epid,firstname,lastname,start,end\n900001,Ann,Quillfeather,2009-07-14,2014-06-30\n28267,Josep,Borrell,,"
    annotator = ner.load(dictionaries=[write_file("members.csv", rows)])
    for iso_date, expected_subtype in (("2010-01-01", "mep"), ("2022-01-01", "public figure"), (None, "mep")):
        text = "We thank Ann Quillfeather and Josep Borrell."
        tokens, context = (
            tokenize_texts([text]),
            SpeakerContext(date=date.fromisoformat(iso_date) if iso_date else None),
        )
        [mentions] = annotator.build_mentions(tokens, "en", [[]], annotator.find_labels(tokens, "en"), [context])
        assert [mention.subtype for mention in mentions] == [expected_subtype, "public figure"]


def test_correction_can_be_scoped_to_dates_a_language_or_a_speech(tmp_path):
    (tmp_path / "links.csv").write_text(
        "action,name,target,since,until,language,speech_id\n"
        "link,Smith,Ann Smith,,,,\nlink,Smith,Bo Smith,2009-07,2010,,\nblock,Smith,,,,de,\nlink,Smith,Cy Smith,,,,s1\n"
    )
    annotator = ner.load(links=tmp_path / "links.csv")

    def list_targets(iso_date=None, **options):
        return [mention.entity_name for mention in link_spans(annotator, "[Smith]", iso_date, **options)]

    assert list_targets() == list_targets("2009-06-30") == list_targets("2011-01-01") == ["Ann Smith"]
    assert list_targets("2009-07-01") == list_targets("2010-12-31") == ["Bo Smith"]
    assert (list_targets(language="de"), list_targets(speech_id="s1")) == ([], ["Cy Smith"])


@pytest.mark.parametrize("line", ["link,A,B,1/7/2009,", "link,A,B,2010,2009", "alias,A,B,2009,"])
def test_invalid_correction_scope_is_rejected(tmp_path, line):
    (tmp_path / "links.csv").write_text(f"action,name,target,since,until\n{line}\n")
    with pytest.raises(ner.PlenaryError, match="line 2"):
        ner.load(links=tmp_path / "links.csv")
