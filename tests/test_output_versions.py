"""A component's output changes only together with its version, which invalidates the stored rows."""

import dataclasses
import datetime
import hashlib
import json

import pytest
from builders import (
    API_PARTY,
    build_api_member,
    build_api_response,
    build_api_speech,
    build_eupdcorp_frame,
    build_europarl_text,
    build_intervention_xml,
    build_report_xml,
)
from marked_text import get_default_annotator, link_mentions, parse_marked_text
from reader_helpers import SAMPLE_FRAME, read_records
from table_writers import save_table

from ner.annotation.config import AnnotatorConfig
from ner.records import POSTPROCESSING_STEPS, Source, Speaker, Speech, TranscriptSegment, Word
from ner.sources.formats import READER_VERSION
from ner.speeches import normalization
from ner.speeches.roster import Roster
from ner.text.tokens import tokenize_texts
from ner.transcripts.postprocessing import POSTPROCESSING_VERSION, TranscriptPostprocessor
from ner.transcripts.speaker_identification import assign_speaker_names

# The version of each component, and the digest of its output at that version.
RECORDED_DIGESTS = {
    "reader": ("8", "2b9cabc8d701511a"),
    "cleaning": ("6", "ce82d74c64df32f5"),
    "matching": ("8", "f11904be24833507"),
    "linking": ("17", "91a6159a8021561d"),
    "postprocessing": ("5", "e71dff3dda09ca1a"),
}
SITTING_DATE = datetime.date(2019, 3, 12)
SPEECH_TEXTS = (
    "on behalf of the PPE Group. – (DE) Madam President, the  ports of Ghana need our help. (Applause) We must act.",
    "in writing. – I voted for this report, because the fisher\u00admen of the north have waited long enough.",
    "Frau Präsidentin! Die Häfen im Norden brauchen unsere Hilfe, und wir müssen jetzt handeln. (Beifall)",
)
MARKED_TEXTS = (
    ("en", "[Angela Merkel PER] met the [European Central Bank ORG] (ECB) in [Kiev LOC]. Mrs [Merkel PER] left."),
    ("en", "The [Barroso Commission ORG] told [Parliament ORG] and the [EPP ORG] about Regulation (EU) 2016/679."),
    ("en", "The [Harbour Safety Board ORG] ([HSB ORG]) asked [Ann Lee PER] about [Russian MISC] ships and turkey."),
    ("de", "Der [Europäische Rat ORG] sprach mit Herrn [Putin PER] über die Häfen [Frankreichs LOC]."),
    ("pl", "[Komisja Europejska ORG] pisze do [Rosji LOC] i do Ukrainy."),
)
TRANSCRIPT_TURNS = (
    ("Speaker 1", "The debate is open. I give the floor to Ann Lindqvist."),
    ("Speaker 2", "Madam President, Mr Barrosso wrote to the E U about the goverment of Ghana."),
    ("Speaker 2", "We agree." + " Thank you." * 12),
    ("Speaker 3", "the european comission has asked france and the u n for help with the harbours in the north"),
)


def run_readers(directory):
    text, date = SPEECH_TEXTS[0], str(SITTING_DATE)
    contents = {
        "report.xml": build_report_xml(date, build_intervention_xml("2-010-0000", text)),
        "speeches.json": build_api_response(build_api_speech(date, "2-011-0000", text)),
        "members.json": build_api_response(build_api_member(), API_PARTY),
        "ep-09-03-12-005.txt": build_europarl_text(('NAME="Lee" AFFILIATION="PPE" LANGUAGE="DE"', text)),
        "speech.txt": text,
    }
    for name, content in contents.items():
        (directory / name).write_text(content, encoding="utf-8")
    build_eupdcorp_frame().to_csv(directory / "eupdcorp.csv", index=False)
    for name in ("a.csv", "a.xlsx", "a.dta", "a.rds", "a.parquet", "a.jsonl"):
        save_table(SAMPLE_FRAME, directory / name)
    records = [read_records(path) for path in sorted(directory.iterdir())]
    assert all(records)
    return READER_VERSION, records


def run_cleaning(_):
    fields = {
        "edition": "report",
        "source": Source.VERBATIM,
        "date": SITTING_DATE,
        "agenda_title": "Fisheries (debate)",
    }
    fields |= {"speakers": (Speaker("mep:900001", "Ann LEE"),), "speaker_group": "PPE", "number": "2-010-0000"}
    speeches = (Speech(speech_id="speech@en", text=text, **fields) for text in SPEECH_TEXTS)
    return normalization.compute_version(), [normalization.build_speech_row(speech, Roster([])) for speech in speeches]


def run_matching(_):
    labels = [
        get_default_annotator().find_labels(tokenize_texts([parse_marked_text(text)[0]]), language, ["Ann Lee"])
        for language, text in MARKED_TEXTS
    ]
    return AnnotatorConfig().compute_dictionary_version("en"), labels


def run_linking(_):
    mentions = [link_mentions(text, language, date=SITTING_DATE) for language, text in MARKED_TEXTS]
    return AnnotatorConfig().compute_linking_version(), mentions


def run_postprocessing(_):
    segments, names = [], ["Ann Lindqvist", "José Manuel Barroso"]
    for index, (speaker, text) in enumerate(TRANSCRIPT_TURNS):
        words = tuple(Word(word, start, start + 1) for start, word in enumerate(text.split(), 30 * index))
        segments.append(TranscriptSegment(words[0].start, words[-1].end, "en", words, speaker))
    # Restoration runs a network, whose floating-point results depend on the CPU.
    postprocessor = TranscriptPostprocessor((), [step for step in POSTPROCESSING_STEPS if step != "restoration"])
    turns = assign_speaker_names(list(postprocessor.build_speaker_turns(segments, (), names)), names, ())
    return POSTPROCESSING_VERSION, [(turn.speaker, turn.language, turn.words, turn.is_garbled) for turn in turns]


@pytest.mark.parametrize(
    ("component", "run_component", "version_path"),
    [
        ("reader", run_readers, "ner/sources/formats.py"),
        ("cleaning", run_cleaning, "ner/speeches/normalization.py"),
        ("matching", run_matching, "ner/annotation/config.py"),
        ("linking", run_linking, "ner/annotation/config.py"),
        ("postprocessing", run_postprocessing, "ner/transcripts/postprocessing.py"),
    ],
)
def test_output_changes_only_with_the_version(tmp_path, component, run_component, version_path):
    def serialize_value(value):
        return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value.isoformat()

    full_version, output = run_component(tmp_path)
    serialized_output = json.dumps(output, default=serialize_value, sort_keys=True).replace(str(tmp_path), "")
    version, digest = str(full_version).partition("+")[0], hashlib.sha256(serialized_output.encode()).hexdigest()[:16]
    recorded_version, recorded_digest = RECORDED_DIGESTS[component]
    assert version == recorded_version, f"Set RECORDED_DIGESTS[{component!r}] to {(version, digest)}."
    assert digest == recorded_digest, (
        f"The {component} output changed at version {version}, so stored rows would stay stale. Increment the "
        f"{component} version in {version_path}, and record it with the digest {digest!r} in RECORDED_DIGESTS. "
        "If only this test's input or the bundled data changed (the pipeline hashes that data), record only the digest."
    )
