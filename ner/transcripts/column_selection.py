"""Select the text column with the least noise from an externally produced transcript."""

from pathlib import Path

from ner.records import TranscriptSegment
from ner.sources.transcripts import read_transcript
from ner.transcripts.noise import compute_noise_ratio
from ner.transcripts.turn_segmentation import collect_words, detect_transcript_language

# A later column is selected only if its noise ratio is lower by more than this.
_NOISE_RATIO_TOLERANCE = 0.0005


def read_least_noisy_column(path: Path, column: str | None, warnings: list[str]) -> tuple[str, list[TranscriptSegment]]:
    """Return the name and segments of `column`, or of the least noisy column of `path` with an entry in `warnings`."""
    columns = read_transcript(path, column)
    words = {name: collect_words(segments) for name, segments in columns.items()}
    # A column with less than half of the maximum word count holds notes, not a transcript.
    names = [name for name in columns if 2 * len(words[name]) >= max(map(len, words.values()))]
    if len(names) > 1:
        ratios = {name: compute_noise_ratio(words[name], detect_transcript_language(columns[name])) for name in names}
        names = [name for name in names if ratios[name] <= min(ratios.values()) + _NOISE_RATIO_TOLERANCE]
    selected_name = names[0]
    if alternatives := ", ".join(repr(name) for name in columns if name != selected_name):
        warnings.append(f"is read from its column {selected_name!r}, which has no more noise than {alternatives}")
    return selected_name, columns[selected_name]
