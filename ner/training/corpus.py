"""Reading and sampling of the unlabelled sentences from which models and dictionaries are built."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, groupby, islice
from pathlib import Path

import pyarrow.dataset as ds

from ner.errors import PlenaryError
from ner.io import documents
from ner.io.discovery import find_files
from ner.io.files import open_text
from ner.io.paths import get_remote_file_system, parse_path
from ner.records import Source, Speech
from ner.sources import europarl, verbatim
from ner.sources.file_types import SUFFIXES_BY_TYPE, FileType, detect_file_type
from ner.text.cleaning import clean_text
from ner.text.language_detection import detect_language
from ner.text.sentences import split_sentences
from ner.text.tokens import count_words
from ner.training.sampling import DEFAULT_CORPUS_WORDS, hash_to_unit_interval
from ner.warehouse.store import Warehouse

_BYTES_PER_WORD = 6
_GZIP_RATIO = 3
# Text without sentence boundaries, such as ASR output, is split into chunks of this many words.
_MAX_SENTENCE_WORDS = 250
# A transcript sentence with a word count outside this range usually has incorrect boundaries.
_TRANSCRIPT_SENTENCE_WORDS = range(5, 31)
_FORMAT_SAMPLE_LINES = 300
_MAX_MEAN_TOKEN_LENGTH = 12

type SparkSampler = Callable[[Corpus], Iterable[str]]


@dataclass(frozen=True)
class Corpus:
    """A deterministic sample of the sentences in `language` in `files`."""

    files: tuple[Path, ...]
    language: str
    # Sentences are selected by a hash of their text, so the sample does not depend on the partitioning.
    sample_fraction: float
    seed: int

    @classmethod
    def find(
        cls, inputs: Sequence[str | Path], *, language: str, seed: int, max_words: int = DEFAULT_CORPUS_WORDS
    ) -> Corpus:
        """Return the corpus of `inputs` (warehouses and text files), sampled with `seed` to about `max_words` words."""
        parts = [_list_files_with_word_count(parse_path(input_path), language) for input_path in inputs]
        files = tuple(path for paths, _ in parts for path in paths)
        return cls(files, language, max_words / max(sum(word_count for _, word_count in parts), 1), seed)

    def sample_sentences(self, path: Path) -> Iterator[str]:
        """Yield the sentences of the file `path` that are in the sample."""
        for text in _read_texts(path, self.language):
            for sentence in split_training_sentences(text, self.language):
                if hash_to_unit_interval(sentence, self.seed + 1) < self.sample_fraction:
                    yield sentence

    def read_sentences(self, spark_sampler: SparkSampler | None = None) -> list[str]:
        """Return the distinct sentences, sorted. `spark_sampler` is used only if `sample_fraction` is below 1."""
        if self.sample_fraction < 1 and spark_sampler:
            sentences = set(spark_sampler(self))
        else:
            sentences = set(chain.from_iterable(map(self.sample_sentences, self.files)))
        if not sentences:
            raise PlenaryError(f"The corpus has no text in the language {self.language!r}.")
        return sorted(sentences)


def split_training_sentences(text: str, language: str) -> Iterator[str]:
    for sentence in split_sentences(text, language):
        if sentence.count(" ") < _MAX_SENTENCE_WORDS:
            yield sentence
        else:
            yield from map(" ".join, batched(sentence.split(), _MAX_SENTENCE_WORDS, strict=False))


def read_report_paragraphs(path: Path) -> Iterator[str]:
    """Yield the cleaned paragraphs of all speeches in the verbatim report `path`, in all languages."""
    speeches = (record for record in verbatim.read_records(path) if isinstance(record, Speech))
    return (paragraph for speech in speeches for paragraph in clean_text(speech.text).text.split("\n"))


def _list_files_with_word_count(input_path: Path, language: str) -> tuple[list[Path], int]:
    warehouse = Warehouse(input_path.absolute())
    run = warehouse.find_last_run()
    if run and "speeches" in run["table_versions"]:
        query = "SELECT coalesce(sum(word_count), 0) FROM speeches WHERE is_primary AND language = ?"
        [(word_count,)] = warehouse.connect_to_run_snapshot().execute(query, [language]).fetchall()
        return warehouse.list_files("speeches", run["table_versions"]["speeches"]), word_count
    files = find_files([input_path], (*documents.SUFFIXES, *SUFFIXES_BY_TYPE[FileType.REPORT]))
    byte_count = sum(path.stat().st_size * (_GZIP_RATIO if path.suffix == ".gz" else 1) for path in files)
    return files, byte_count // _BYTES_PER_WORD


def _read_texts(path: Path, language: str) -> Iterator[str]:
    if path.suffix == ".parquet":
        return _read_stored_speeches(path, language)
    match detect_file_type(path, FileType.JSON, FileType.REPORT, FileType.TURTLE):
        case FileType.JSON:
            return (document.text for document in documents.read_documents(path))
        case FileType.REPORT:
            return (text for text in read_report_paragraphs(path) if detect_language(text) == language)
        case FileType.TURTLE:
            raise PlenaryError(f"{path} is an RDF dump. Load it with `plenary run` and pass the warehouse as input.")
    return _read_plain_text(path, language)


def _read_stored_speeches(path: Path, language: str) -> Iterator[str]:
    dataset = ds.dataset(str(path), filesystem=get_remote_file_system(path))
    row_filter = ds.field("is_primary") & (ds.field("language") == language)
    for batch in dataset.to_batches(["text", "source"], row_filter, batch_size=1000):
        for text, source in zip(*batch.to_pydict().values(), strict=True):
            if source == Source.RECORDING:
                sentences = split_sentences(text, language)
                yield from (sentence for sentence in sentences if len(sentence.split()) in _TRANSCRIPT_SENTENCE_WORDS)
            else:
                yield text


def _read_plain_text(path: Path, language: str) -> Iterator[str]:
    with open_text(path) as file:
        head = list(islice(file, _FORMAT_SAMPLE_LINES))
        lines = chain(head, file)
        if head and europarl.MARKUP_PATTERN.match(head[0]):
            texts = (clean_text(text).text for text in europarl.extract_speech_texts(lines))
            yield from (text for text in texts if detect_language(text) == language)
        # AutoNER's raw text has one token per line and an empty line after every sentence.
        elif all(count_words(line) <= 1 for line in head) and sum(map(len, head)) < _MAX_MEAN_TOKEN_LENGTH * len(head):
            sentences = (tokens for is_blank, tokens in groupby(lines, str.isspace) if not is_blank)
            yield from (" ".join(map(str.strip, tokens)) for tokens in sentences)
        else:
            yield from lines
