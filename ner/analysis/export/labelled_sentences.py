"""Export of sentences with their mentions as labels, for annotation tools."""

from itertools import batched
from typing import BinaryIO

from ner.analysis.export.selection import Selection
from ner.evaluation.writers import format_labelled_lines
from ner.records import Label, Sentence


def write_sentences(selection: Selection, stream: BinaryIO, label_format: str) -> None:
    """Write each sentence that has a mention in `selection` to `stream` in `label_format`, with all its mentions."""
    query = f"""SELECT any_value(sentence),
            list_sort(list((start_char - sentence_start, end_char - sentence_start, type)))
        FROM entity_mentions SEMI JOIN {selection.mentions_view} USING (speech_id, sentence_start)
        GROUP BY date, speech_id, sentence_start ORDER BY date, speech_id, sentence_start"""
    sentences = (
        Sentence(text, tuple(Label(start, end, (type_,)) for start, end, type_ in spans))
        for text, spans in selection.execute_query(query).rows
    )
    for lines in batched(format_labelled_lines(sentences, label_format), n=10_000, strict=False):
        stream.write("\n".join([*lines, ""]).encode())
