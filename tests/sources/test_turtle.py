"""Tests of the Turtle scanner and of error isolation in the parser."""

import gzip

import pyoxigraph
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ner.records import Reject
from ner.sources import turtle_scanner
from ner.sources.talk_of_europe import DEFAULT_TURTLE_HEADER
from ner.sources.turtle import parse_chunk
from ner.sources.turtle_scanner import scan_chunks

SPEECH_COUNT = 40
PREFIX_DIRECTIVES = b"@prefix ex: <http://example.org/> .\n"
TEMPLATES_BY_LAYOUT = {
    "one triple a line": 'ex:s{0} ex:text "It ends. Speech {0}\\nsays \\"no\\" # twice."@en .\n',
    "reserialised": "ex:s{0} a ex:Speech ;\n    ex:text "
    '""". – It ends.\nSpeech {0} said "no" .\n\nIt\'s so."""@en .\n\n',
    "n-triples": '<http://example.org/s{0}> <http://example.org/text> "Speech {0}. It\'s so."@en .\n',
}


def read_texts_and_rejects(path, chunk_bytes=300):
    texts, rejects = {}, []
    for item in scan_chunks(path, DEFAULT_TURTLE_HEADER, chunk_bytes=chunk_bytes):
        triples, chunk_rejects = ([], [item]) if isinstance(item, Reject) else parse_chunk(item)
        texts |= extract_texts(triples)
        rejects += chunk_rejects
    return texts, rejects


def extract_texts(triples):
    return {triple.subject.value: triple.object.value for triple in triples if triple.predicate.value.endswith("text")}


def build_statements(layout):
    return [TEMPLATES_BY_LAYOUT[layout].format(number).encode() for number in range(SPEECH_COUNT)]


CORRUPTIONS = {
    "invalid byte": lambda statement: statement.replace(b"Speech 7", b"Sp\xffech 7"),
    "no closing quotes": lambda statement: statement.replace(b'"""@en', b"@en").replace(b'"@en', b"@en"),
    "no opening quotes": lambda statement: (
        statement.replace(b' """', b" ", 1) if b'"""' in statement else statement.replace(b' "', b" ", 1)
    ),
    "no full stop": lambda statement: statement.replace(b"@en .", b"@en"),
    "truncated": lambda statement: statement[: statement.index(b"Speech 7")] + b"\n",
    "space in an IRI": lambda statement: b"<http://example.org/a b>" + statement[statement.index(b" ") :],
    "two fragments": lambda statement: b"<http://example.org/a#b#c>" + statement[statement.index(b" ") :],
    "zeroed": lambda statement: b"\0" * len(statement) + b"\n",
}


@pytest.mark.parametrize("chunk_bytes", [1, 300, 1 << 20])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("layout", TEMPLATES_BY_LAYOUT)
def test_only_the_corrupt_statement_is_rejected_with_its_line_number(write_file, layout, corruption, chunk_bytes):
    statements = build_statements(layout)
    expected_texts, _ = read_texts_and_rejects(write_file("valid.ttl", PREFIX_DIRECTIVES + b"".join(statements)))
    expected_line = 2 + b"".join(statements[:7]).count(b"\n")
    statements[7] = CORRUPTIONS[corruption](statements[7])
    texts, [reject] = read_texts_and_rejects(
        write_file("corrupt.ttl", PREFIX_DIRECTIVES + b"".join(statements)), chunk_bytes
    )
    assert len(expected_texts) == SPEECH_COUNT
    assert texts == {subject: text for subject, text in expected_texts.items() if not subject.endswith("/s7")}
    assert reject.location == f"line {expected_line}"
    assert reject.path.endswith("corrupt.ttl")
    assert reject.reason


STATEMENT_LIKE_TEXT = "one .\nex:a ex:b ex:c .\n@prefix ex: <http://other/> .\n"
LITERAL_TEXTS = st.text(alphabet="ab.;#<>\"'\\\n @", max_size=20) | st.sampled_from(
    ['say """ twice', STATEMENT_LIKE_TEXT, 'ends in a quote"', "ends in a space "]
)


@given(
    st.lists(LITERAL_TEXTS, min_size=1, max_size=6),
    st.sampled_from(['"', "'", '"""', "'''"]),
    st.sampled_from(["\n", " ", "\r\n"]),
)
def test_chunking_preserves_the_triples_of_valid_turtle(tmp_path_factory, texts, quote, separator):
    def format_literal(text):
        escaped = text.replace("\\", "\\\\").replace(quote[0], "\\" + quote[0])
        return quote + (escaped if len(quote) == 3 else escaped.replace("\n", "\\n")) + quote

    body = separator.join(
        f"ex:s.{index} ex:n 1.5 ; # it's \"\n ex:text {format_literal(text)} ." for index, text in enumerate(texts)
    )
    path = tmp_path_factory.mktemp("valid") / "a.ttl"
    path.write_bytes(PREFIX_DIRECTIVES + body.encode())
    expected_texts = extract_texts(pyoxigraph.parse(path=path))
    actual_texts, rejects = read_texts_and_rejects(path, chunk_bytes=1)
    assert (list(actual_texts.items()), rejects) == (list(expected_texts.items()), [])


@pytest.mark.parametrize("continuation", [". ex:b", ". # Comment.\nex:b", "; ex:n 1 .\nex:b", ', "a " . ex:b'])
@pytest.mark.parametrize("chunk_bytes", [1, 300])
def test_long_string_with_trailing_space_may_precede_statement_like_text(write_file, chunk_bytes, continuation):
    turtle = f'ex:a ex:text """a """ {continuation} ex:text """{STATEMENT_LIKE_TEXT}""" .'
    texts, rejects = read_texts_and_rejects(write_file("a.ttl", PREFIX_DIRECTIVES + turtle.encode()), chunk_bytes)
    assert (list(texts.values()), rejects) == (["a ", STATEMENT_LIKE_TEXT], [])


def test_directives_apply_to_the_statements_after_them(write_file):
    turtle = (
        '\ufeffPREFIX ex: <http://a/>\nex:s ex:text "1" .\n@base <http://b/> .\n@prefix ex: <c/> .\nex:s ex:text "2" .'
    )
    assert read_texts_and_rejects(write_file("a.ttl", turtle), 1) == ({"http://a/s": "1", "http://b/c/s": "2"}, [])


def test_corrupt_standard_prefix_falls_back_to_the_default(write_file):
    texts, [reject] = read_texts_and_rejects(
        write_file("a.ttl", b'@prefix lpv: <http://purl.org/link\xff> .\nlp:s lpv:text "1" .\n')
    )
    assert (list(texts.values()), reject.location) == (["1"], "line 1")


def test_file_larger_than_the_read_ahead_buffer_is_read_completely(write_file, monkeypatch):
    monkeypatch.setattr(turtle_scanner, "MAX_STATEMENT_BYTES", 200)
    monkeypatch.setattr(turtle_scanner, "_READ_BYTES", 7)
    statements = build_statements("reserialised")
    statements[30] = statements[30].replace(b"said", b"\xff")
    texts, [reject] = read_texts_and_rejects(
        write_file("a.ttl", PREFIX_DIRECTIVES + b"# comment\n" * 100 + b"".join(statements)), 50
    )
    assert len(texts) == SPEECH_COUNT - 1
    assert reject.location == f"line {102 + 30 * 6}"


def test_statement_over_the_size_limit_is_rejected(write_file, monkeypatch):
    monkeypatch.setattr(turtle_scanner, "MAX_STATEMENT_BYTES", 1 << 20)
    texts, [reject] = read_texts_and_rejects(
        write_file("a.ttl.gz", gzip.compress(b'lp:s lpv:text "1" .\n' + b"x" * (30 << 20)))
    )
    assert len(texts) == 1
    assert "over 1 MB" in reject.reason


def test_truncated_gzip_file_is_read_up_to_the_error(write_file):
    compressed = gzip.compress(PREFIX_DIRECTIVES + b"".join(build_statements("n-triples")))
    texts, rejects = read_texts_and_rejects(write_file("a.ttl.gz", compressed[:-40]))
    assert 0 < len(texts) < SPEECH_COUNT
    assert "gzip" in rejects[-1].reason
