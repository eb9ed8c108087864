"""NER accuracy on recordings, compared with the peers, with an ablation of the post-processing steps.

python benchmarks/speech_ner.py REFERENCE [PART...] [--work DIR]

Transcripts and trained models are cached in DIR.
"""

import json
from collections import Counter
from functools import partial
from itertools import pairwise, starmap
from pathlib import Path

import peers
import report
from accuracy import WORK_DIRECTORY, BenchmarkContext, build_prediction_rows
from audio import join_words
from speed import read_held_out_speeches

import ner
from ner.asr.models import DEFAULT_SPEECH_MODEL, SpeechModel
from ner.asr.transcription import transcribe_files
from ner.evaluation.transcripts import score_transcripts, split_normalized_words
from ner.io.dates import find_iso_date
from ner.records import CORRECTION_STEPS, POSTPROCESSING_STEPS, Alternative, TranscriptSegment, Word
from ner.sources.recordings import RecordingMetadata
from ner.tagger.restoration import PUNCTUATION_MARKS, Restorer
from ner.text.cleaning import clean_text
from ner.text.sentences import split_sentences
from ner.training.methods.restorer import extract_restoration_labels
from ner.transcripts.name_vocabulary import list_sitting_members
from ner.transcripts.postprocessing import TranscriptPostprocessor, collect_typed_names
from ner.transcripts.tagging import TranscriptTagger

WAV2VEC2, WHISPER_BASE = "facebook/wav2vec2-base-960h", "openai/whisper-base"
METRIC_HEADERS = "F1", "Word error rate", "Named-entity accuracy"
# Each recogniser transcribes this many clips of paired-audio in about eight minutes on one core.
PAIR_COUNTS = {WAV2VEC2: 150, WHISPER_BASE: 450}
EU_NAMES_PROMPT = (
    "European Parliament, Commission, Council, Member States, EU, Frontex, Europol, Schengen, Lisbon Treaty, ECB."
)
SENTENCE_END_MARKS = (".", "?")


def build_reference_segment(row):
    return TranscriptSegment(0, 0, "en", tuple(Word(word, 0, 0) for word in row["text"].split()))


def parse_segment(values):
    """Convert the JSON list `values` back to a `TranscriptSegment`."""
    segment = TranscriptSegment(*values)
    return segment._replace(
        words=tuple(starmap(Word, segment.words)), alternatives=tuple(starmap(Alternative, segment.alternatives))
    )


class AudioDataset:
    """The clips of audio-en in `context`. A transcript is a list of segments, and there is one per clip."""

    def __init__(self, context):
        self.context = context
        self.gold = context.reference_scorer["read"](context.data_directory / "gold/audio-en.jsonl")

    def transcribe_clips(self, recogniser, prompt=""):
        paths = [self.context.data_directory / f"gold/audio-en/{row['id']}.ogg" for row in self.gold]
        cache_key = Path(recogniser).name + ("-prompted" if prompt else "")
        return self._transcribe_with_cache(cache_key, recogniser, paths, prompt)

    def write_transcript_pairs(self, recogniser):
        """Write the reference text of each clip of paired-audio with the output of `recogniser`. Return the path."""
        directory, name = self.context.data_directory / "paired-audio", f"paired-{Path(recogniser).name}"
        rows = self.context.reference_scorer["read"](directory / "transcripts.jsonl")[: PAIR_COUNTS[recogniser]]
        audio_paths = [directory / f"{row['id']}.ogg" for row in rows]
        texts = map(join_words, self._transcribe_with_cache(f"{name}-{len(rows)}", recogniser, audio_paths))
        path = self.context.work_directory / f"{name}.jsonl"
        path.write_text("\n".join(json.dumps(row | {"heard": text}) for row, text in zip(rows, texts, strict=True)))
        return path

    def tag_with_plenary(self, transcripts, steps=POSTPROCESSING_STEPS, model=None, *, is_dated=True):
        """With `is_dated`, a clip has the date in its id, which `plenary tag` would find in its file name."""
        tagger = TranscriptTagger(
            TranscriptPostprocessor(collect_typed_names([]), steps), ner.load(model, stance=False)
        )
        return [
            {"id": row["id"]} | tagger.tag_recording(segments, metadata=RecordingMetadata(date, "", ()))
            for row, segments in zip(self.gold, transcripts, strict=True)
            for date in [find_iso_date(row["id"]) if is_dated else None]
        ]

    def tag_with_peer(self, transcripts, tag_texts, transform_text=str):
        texts = [transform_text(join_words(segments)) or " " for segments in transcripts]
        rows = [{"id": row["id"], "text": text} for row, text in zip(self.gold, texts, strict=True)]
        return build_prediction_rows(rows, tag_texts(texts))

    def compute_f1(self, rows):
        return f"{self.context.reference_scorer['score'](self.gold, rows)['f1']:.3f}"

    def compute_metrics(self, rows):
        references, hypotheses = [row["text"] for row in self.gold], [row["text"] for row in rows]
        word_error_rate, _, name_accuracy = score_transcripts(
            references, hypotheses, [row["names"] for row in self.gold]
        )
        return self.compute_f1(rows), f"{word_error_rate:.3f}", f"{name_accuracy:.2f}"

    def _transcribe_with_cache(self, cache_key, recogniser, paths, prompt=""):
        cache_path = self.context.work_directory / f"{cache_key}.json"
        if not cache_path.exists():
            transcripts = transcribe_files(SpeechModel.find(recogniser).load(), paths, prompt)
            cache_path.write_text(json.dumps(list(transcripts)))
        return [list(map(parse_segment, segments)) for segments in json.loads(cache_path.read_text())]


def evaluate_postprocessing_steps(dataset):
    tag_with_plenary, tag_with_peer = dataset.tag_with_plenary, dataset.tag_with_peer

    def tag_without_alternatives(transcripts):
        return tag_with_plenary([[segment._replace(alternatives=()) for segment in clip] for clip in transcripts])

    taggers = {
        "bert-base-NER": partial(tag_with_peer, tag_texts=peers.tag_with_bert),
        "spaCy sm": partial(tag_with_peer, tag_texts=peers.tag_with_spacy),
        "bert-base-NER on lower case": partial(tag_with_peer, tag_texts=peers.tag_with_bert, transform_text=str.lower),
        "spaCy sm on lower case": partial(tag_with_peer, tag_texts=peers.tag_with_spacy, transform_text=str.lower),
        "Plenary with no step": partial(tag_with_plenary, steps=()),
        **{f"only {step}": partial(tag_with_plenary, steps=[step]) for step in CORRECTION_STEPS},
        **{
            f"all but {step}": partial(tag_with_plenary, steps=set(POSTPROCESSING_STEPS) - {step})
            for step in ("noise", *CORRECTION_STEPS)
        },
        "all steps, without rescored names": tag_without_alternatives,
        "all steps (the default)": tag_with_plenary,
        "all steps, without the date": partial(tag_with_plenary, is_dated=False),
    }
    reference_rows = tag_with_plenary([[build_reference_segment(row)] for row in dataset.gold], steps=())
    report.print_table("The correct transcripts of audio-en", METRIC_HEADERS, [dataset.compute_metrics(reference_rows)])
    for recogniser in (DEFAULT_SPEECH_MODEL, WAV2VEC2):
        transcripts = dataset.transcribe_clips(recogniser)
        rows = [(name, *dataset.compute_metrics(tag_texts(transcripts))) for name, tag_texts in taggers.items()]
        report.print_table(f"audio-en transcribed by {recogniser}", ("", *METRIC_HEADERS), rows)


def evaluate_prompting(dataset):
    rows = [
        (name, *dataset.compute_metrics(dataset.tag_with_plenary(dataset.transcribe_clips(WHISPER_BASE, prompt))))
        for name, prompt in (("none", ""), ("ten EU names", EU_NAMES_PROMPT))
    ]
    report.print_table("Prompting Whisper base", ("Prompt", *METRIC_HEADERS), rows)


def evaluate_noise_training(dataset):
    """Each method starts from the bundled model."""
    context = dataset.context
    transcript_sets = [dataset.transcribe_clips(DEFAULT_SPEECH_MODEL), dataset.transcribe_clips(WAV2VEC2)]

    def compute_f1_scores(model):
        return [
            dataset.compute_f1(dataset.tag_with_plenary(transcripts, model=model)) for transcripts in transcript_sets
        ]

    rows = [("none", "", *compute_f1_scores(None))]
    for method, recogniser in (
        ("self-training-gold", WAV2VEC2),
        ("self-training-asr", WAV2VEC2),
        ("mdistilling", WAV2VEC2),
        ("mdistilling", WHISPER_BASE),
    ):
        recogniser_name = Path(recogniser).name
        options = ["--corpus-words", 2_000_000, "--method", method, "--workspace", context.work_directory / "workspace"]
        options += ["--set", f"pairs={dataset.write_transcript_pairs(recogniser)}"]
        model = context.build_artifact(f"{method}-{recogniser_name}", "train", context.debate_paths[0], *options)
        rows.append((method, recogniser_name, *compute_f1_scores(model)))
    header = "Method", "Pairs transcribed by", "Parakeet", "Wav2Vec2 base"
    report.print_table("Training on noise: F1 on audio-en", header, rows)


def count_false_repairs(dataset):
    """The reference transcripts have no recognition errors, so every repair is a false positive."""
    postprocessor, rows = TranscriptPostprocessor(collect_typed_names([]), ["repair"]), []
    for should_use_members in (False, True):
        changed_count = word_count = 0
        for row in sorted(dataset.context.gold["spoken-en"], key=lambda row: row["id"]):
            members = list_sitting_members(find_iso_date(row["id"])) if should_use_members else ()
            turns = postprocessor.build_speaker_turns([build_reference_segment(row)], expected_names=members)
            repaired_words = Counter(split_normalized_words(" ".join(turn.text for turn in turns)))
            changed_count += (Counter(split_normalized_words(row["text"])) - repaired_words).total()
            word_count += len(row["text"].split())
        rows.append(("with" if should_use_members else "without", changed_count, f"{word_count:,}"))
    header = ("Names of members in office", "Words changed", "Words")
    report.print_table("False repairs in the correct transcripts of spoken-en", header, rows)


def compare_restoration(speech, restorer):
    """Yield the feature name, the expected value and the predicted value for each decision of `restorer`."""
    sentences = split_sentences(clean_text(speech).text)
    labelled_words = [pair for sentence in sentences for pair in extract_restoration_labels(sentence)]
    restored_words = restorer.restore_formatting([Word(word, 0, 0) for word, _ in labelled_words])
    # A label is twice the index of the following mark, plus 1 if the word is capitalised.
    decisions = [
        (PUNCTUATION_MARKS[label // 2], label % 2 == 1, word.text)
        for (_, label), word in zip(labelled_words, restored_words, strict=False)
    ]
    # Trivial decisions are not scored: the last mark of a speech, and a capital after a true or predicted sentence end.
    for (previous_mark, _, previous_text), (mark, is_capitalised, text) in pairwise(decisions[:-1]):
        yield "commas", mark == ",", text.endswith(",")
        yield "sentence ends", mark in SENTENCE_END_MARKS, text.endswith(SENTENCE_END_MARKS)
        if previous_mark not in SENTENCE_END_MARKS and not previous_text.endswith(SENTENCE_END_MARKS):
            yield "capitals", is_capitalised, text != text.lower()


def evaluate_restoration(dataset):
    restorer, counts = Restorer(), Counter()
    for speech in read_held_out_speeches(dataset.context.data_directory.parent):
        counts.update(compare_restoration(speech, restorer))
    features, f1_scores = ("commas", "sentence ends", "capitals"), []
    for feature in features:
        correct_count = counts[feature, True, True]
        error_count = counts[feature, True, False] + counts[feature, False, True]
        f1_scores.append(f"{2 * correct_count / (2 * correct_count + error_count):.3f}")
    report.print_table("Restoration of unseen written speeches: F1", features, [f1_scores])


PARTS = {
    "steps": evaluate_postprocessing_steps,
    "prompting": evaluate_prompting,
    "training": evaluate_noise_training,
    "false_repairs": count_false_repairs,
    "restoration": evaluate_restoration,
}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, work=WORK_DIRECTORY)
    peer_packages = ["spacy"] if evaluate_postprocessing_steps in arguments.parts else []
    report.print_environment("onnxruntime", "transformers", *peer_packages)
    for run_part in arguments.parts:
        run_part(AudioDataset(BenchmarkContext(arguments.reference, arguments.work)))
