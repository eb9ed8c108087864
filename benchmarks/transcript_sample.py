"""Print a random sample of mentions from the noisy committee transcripts of libe-asr, for manual review.

python benchmarks/transcript_sample.py REFERENCE [--meetings '2017*'] [--seed 0]
"""

import random

import report

import ner
from ner.sources.recordings import read_recording_metadata
from ner.transcripts.column_selection import read_least_noisy_column
from ner.transcripts.postprocessing import TranscriptPostprocessor
from ner.transcripts.tagging import TranscriptTagger

MENTION_SAMPLE_SIZE, PERSON_SAMPLE_SIZE, CONTEXT_LENGTH = 100, 40, 45


def print_mention_sample(arguments):
    tagger = TranscriptTagger(TranscriptPostprocessor(()), ner.load(stance=False))
    mention_rows, word_count, noise_count = [], 0, 0
    for path in sorted((arguments.reference / "data/corpora/libe-asr/meetings").glob(arguments.meetings)):
        _, segments = read_least_noisy_column(path, None, [])
        meeting = tagger.tag_recording(segments, metadata=read_recording_metadata(path))
        word_count += len(meeting["raw_text"].split())
        noise_count += sum(segment["noise_words"] for segment in meeting["segments"])
        text = meeting["text"].replace("\n", " ")
        for mention in meeting["entities"]:
            left_context = text[: mention["start"]][-CONTEXT_LENGTH:]
            right_context = text[mention["end"] :][:CONTEXT_LENGTH]
            context = f"{left_context}<{mention['text']}>{right_context}"
            mention_rows.append((mention["type"], mention["entity_id"] or "", context))
    person_rows = [(type_, *cells) for type_, *cells in mention_rows if type_ == "PER"]
    print(f"{word_count:,} words, {noise_count:,} of them noise; ", end="")
    print(f"{len(mention_rows):,} mentions, {len(person_rows)} of people")
    rng = random.Random(arguments.seed)
    samples = {"Mentions": (mention_rows, MENTION_SAMPLE_SIZE), "People": (person_rows, PERSON_SAMPLE_SIZE)}
    for title, (rows, sample_size) in samples.items():
        report.print_table(title, ("Type", "Entity", "Context"), rng.sample(rows, min(sample_size, len(rows))))


if __name__ == "__main__":
    print_mention_sample(report.parse_arguments(__doc__, {"draw": print_mention_sample}, meetings="2017*", seed=0))
