"""Turn texts into linked mentions: split by language, find candidates, merge them and link the result."""

import datetime
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice, repeat
from typing import NamedTuple

from ner.annotation.merging import BatchActNames, BatchLabels, BatchSpans, find_candidates, merge_batch
from ner.annotation.passages import Passages, split_by_language
from ner.annotation.speaker_dictionary import build_speaker_dictionary
from ner.dictionary.bundled import CORE_TYPES
from ner.dictionary.core_labeller import load_core_labeller
from ner.dictionary.entries import Entry
from ner.dictionary.inflection_matchers import BaseFormMatcher
from ner.dictionary.labelling import Labeller
from ner.errors import PlenaryError
from ner.io.garbage_collection import reduce_garbage_collection
from ner.kb.parliaments import select_national_parliaments
from ner.languages import Language
from ner.linking.act_index import get_act_index
from ner.linking.act_search import find_act_names
from ner.linking.alias_linker import find_user_entities
from ner.linking.context import LinkContext, SpeakerContext
from ner.linking.corrections import Corrections
from ner.linking.linker import LINK_PASSES, LinkPass, Provenance, link_mentions
from ner.linking.patterns import get_patterns
from ner.linking.person_registry import get_person_registry
from ner.records import Label, Mention, Span
from ner.tagger.base import Tagger
from ner.tagger.loading import Model
from ner.text.language_detection import UNDETERMINED, detect_language, parse_language_code
from ner.text.markup_removal import OffsetMap, strip_markup
from ner.text.tokens import TAGGING_BATCH_CHARACTERS, Tokens, batch_texts, tokenize_texts

log = logging.getLogger(__name__)

# The key of the user's model for all languages that have no other model.
FALLBACK_LANGUAGE_KEY = "*"

Contexts = Sequence[SpeakerContext]


def select_model(models: Mapping[str, Model], language: str) -> Model | None:
    """Return the model for `language`: from the user's `models`, or the bundled one, or the user's fallback."""
    return models.get(language) or Model.get_bundled(language) or models.get(FALLBACK_LANGUAGE_KEY)


def should_use_core_dictionary(model: Model | None) -> bool:
    """Return False if `model` predicts only other kinds of names, such as diseases."""
    return model is None or model.manifest is None or not set(model.types).isdisjoint(CORE_TYPES)


@lru_cache(4)
def load_cached_tagger(model: Model, device: str) -> Tagger:
    """Load `model` on `device`, once per process."""
    return model.load(device)


class Mentions(list[Mention]):
    """The mentions of one text, and the `language` in which it was tagged."""

    def __init__(self, mentions: Iterable[Mention] = (), language: str = UNDETERMINED) -> None:
        super().__init__(mentions)
        self.language = language


class AnnotatedPassage(NamedTuple):
    """The results for the paragraphs in `language` of the text at `text_index`."""

    text_index: int
    language: str
    spans: list[Span]
    labels: list[Label]
    mentions: list[Mention]
    provenance: Provenance


@dataclass(frozen=True)
class Annotator:
    """Tags and links texts. It serialises compactly, since each process loads the networks and bundled data itself."""

    # The user's models by language.
    models: Mapping[str, Model]
    user_labeller: Labeller
    corrections: Corrections
    device: str = "cpu"
    load_tagger: Callable[[Model, str], Tagger] = load_cached_tagger
    office_holders: tuple[Entry, ...] = ()
    link_passes: Sequence[LinkPass] = LINK_PASSES
    _warned_languages: set[str] = field(default_factory=set, repr=False)

    @reduce_garbage_collection()
    def tag(
        self,
        texts: Iterable[str],
        language: str | Iterable[str | None] | None = None,
        dates: Iterable[datetime.date | None] | None = None,
        parliament: str | Iterable[str | None] | None = None,
    ) -> list[Mentions]:
        """Return the mentions of each of `texts`, in order. Offsets count code points in the input text.

        `language` is one code for all texts or one code per text; None detects the language.
        `dates` has the date of each text, which disambiguates namesakes.
        `parliament` is one country, chamber or "EP" for all texts, or one per text; None infers it from the text.
        """
        if isinstance(texts, str):
            raise TypeError("tag() expects a list of texts, not a str; for one text, pass [text]")
        languages = repeat(language) if language is None or isinstance(language, str) else iter(language)
        parliaments = repeat(parliament) if parliament is None or isinstance(parliament, str) else iter(parliament)
        remaining_dates = repeat(None) if dates is None else iter(dates)
        results: list[Mentions] = []
        for batch in batch_texts(texts, TAGGING_BATCH_CHARACTERS):
            plain_texts = list(map(strip_markup, batch))
            codes = list(map(self.resolve_language, plain_texts, islice(languages, len(batch)), strict=True))
            national_parliaments = select_national_parliaments(plain_texts, list(islice(parliaments, len(batch))))
            contexts = [
                SpeakerContext(parliament=name, date=date)
                for name, date in zip(national_parliaments, islice(remaining_dates, len(batch)), strict=True)
            ]
            mentions = self._tag_batch(plain_texts, codes, contexts)
            results += map(_restore_offsets, mentions, batch, plain_texts, strict=True)
        return results

    def tag_without_model(self, texts: Iterable[str], language: str) -> list[list[Mention]]:
        """Return the mentions that the dictionaries and the citation patterns find in `texts`."""
        results = []
        for tokens in map(tokenize_texts, batch_texts(texts)):
            labels = self.find_labels(tokens, language)
            results += self.build_mentions(tokens, language, [[] for _ in labels], labels)
        return results

    def annotate_passages(
        self,
        texts: Sequence[str],
        language: str,
        contexts: Contexts | None,
        *,
        speaker_names: Sequence[str] = (),
        stored_spans: Sequence[list[Span] | None] | None = None,
    ) -> Iterator[AnnotatedPassage]:
        """Yield the results for each language in each of `texts`, whose main language is `language`.

        Without `contexts`, no mentions are built. The tagger skips each text that has `stored_spans`.
        """
        for annotator, (code, indices, passages) in self.split_passages(texts, language):
            find_labels = partial(annotator.find_labels, language=code, speaker_names=speaker_names)
            find_spans = partial(annotator.find_spans, language=code)
            passage_spans = [stored_spans[index] if stored_spans else None for index in indices]
            passage_spans = list(map(_drop_masked_spans, passage_spans, passages, strict=True))
            find_acts = None if contexts is None else partial(annotator._find_act_names, language=code)
            spans, labels, act_names = find_candidates(passages, find_spans, find_labels, passage_spans, find_acts)
            links: Iterable[tuple[list[Mention], Provenance]] = (([], {}) for _ in indices)
            if contexts is not None:
                speeches = [contexts[index] for index in indices]
                links = annotator._merge_and_link(passages, code, spans, labels, act_names, speeches)
            for index, text_spans, text_labels, link in zip(indices, spans, labels, links, strict=True):
                yield AnnotatedPassage(index, code, text_spans, text_labels, *link)

    def resolve_language(self, text: str, requested_language: str | None) -> str:
        """Return the code of `requested_language`, or if that is missing, the detected language of `text`."""
        if requested_language and requested_language != UNDETERMINED:
            return parse_language_code(requested_language)
        # A user who passes a monolingual model most likely has texts in its language.
        model = self.models.get(FALLBACK_LANGUAGE_KEY)
        return detect_language(text, model.languages if model and model.manifest and len(model.languages) == 1 else ())

    def select_model(self, language: str) -> Model | None:
        """Return the model that tags `language`, if there is one."""
        return select_model(self.models, language)

    def get_tagger(self, language: str) -> Tagger:
        """Return the loaded model for `language`."""
        return self.load_tagger(self._require_model(language), self.device)

    def split_passages(self, texts: Sequence[str], language: str) -> list[tuple[Annotator, Passages]]:
        """Return the passages of `texts` in each language, with the annotator that processes them.

        A user's model processes all of a text or none of it, so that it invalidates only the speeches in its language.
        """
        if self.select_model(language) != Model.get_bundled(language):
            return [(self, Passages(language, range(len(texts)), texts))]
        bundled_annotator = replace(self, models={})
        return [(bundled_annotator, passages) for passages in split_by_language(texts, language)]

    def find_spans(self, tokens: Tokens, language: str) -> BatchSpans:
        """Run the tagger for `language` on `tokens`. No other step loads a network."""
        return self.get_tagger(language).find_spans(tokens)

    def find_labels(self, tokens: Tokens, language: str, speaker_names: Iterable[str] = ()) -> BatchLabels:
        """Match `tokens` against the user's dictionaries, then `speaker_names`, then the core dictionary."""
        labeller = self.user_labeller + _build_speaker_labeller(tuple(speaker_names))
        if should_use_core_dictionary(self.select_model(language)):
            labeller += load_core_labeller(Language.from_code(language))
        return labeller.label(tokens, Language.from_code(language))

    def build_mentions(
        self, tokens: Tokens, language: str, spans: BatchSpans, labels: BatchLabels, contexts: Contexts | None = None
    ) -> list[list[Mention]]:
        """Merge the `spans` and `labels` of each text in `tokens`, and link the result."""
        act_names, contexts = self._find_act_names(tokens, language), contexts or [SpeakerContext()] * len(spans)
        links = self._merge_and_link(tokens.texts, language, spans, labels, act_names, contexts)
        return [mentions for mentions, _ in links]

    def _find_act_names(self, tokens: Tokens, language: str) -> BatchActNames:
        if not should_use_core_dictionary(self.select_model(language)):
            return [[] for _ in tokens.texts]
        return find_act_names(tokens, get_act_index(Language.from_code(language)))

    def _merge_and_link(
        self,
        texts: Sequence[str],
        language_code: str,
        spans: BatchSpans,
        labels: BatchLabels,
        act_names: BatchActNames,
        speeches: Contexts,
    ) -> Iterator[tuple[list[Mention], Provenance]]:
        model, language = self._require_model(language_code), Language.from_code(language_code)
        mentions_per_text = merge_batch(texts, spans, labels, model.types, language)
        registry, labeller = get_person_registry(self.office_holders), self.user_labeller.drop_phrase_matchers()
        names = (mention.text for mentions in mentions_per_text for mention in mentions if not mention.entity_id)
        user_entities, has_core = find_user_entities(names, labeller, language), should_use_core_dictionary(model)
        patterns = get_patterns(language)
        context = LinkContext(language, patterns, has_core, registry, self.corrections, labeller, user_entities)
        contexts = [
            context._replace(text=text, speech=speech, has_case=not text.islower(), labels=text_labels, act_names=acts)
            for text, speech, text_labels, acts in zip(texts, speeches, labels, act_names, strict=True)
        ]
        return link_mentions(mentions_per_text, contexts, self.link_passes)

    def _require_model(self, language: str) -> Model:
        if model := self.select_model(language):
            return model
        raise PlenaryError(f"There is no model for the language {language!r}.")

    def _tag_batch(self, texts: list[str], languages: list[str], contexts: list[SpeakerContext]) -> list[Mentions]:
        results = [Mentions((), language) for language in languages]
        for language in dict.fromkeys(languages):
            if self.select_model(language):
                indices = [index for index, code in enumerate(languages) if code == language]
                subset = [texts[index] for index in indices]
                for passage in self.annotate_passages(subset, language, [contexts[index] for index in indices]):
                    results[indices[passage.text_index]] += passage.mentions
            elif language != UNDETERMINED and language not in self._warned_languages:
                self._warned_languages.add(language)
                log.warning("There is no model for the language %r, so its texts are skipped.", language)
        for mentions in results:
            mentions.sort()
        return results


def _drop_masked_spans(spans: list[Span] | None, passage: str) -> list[Span] | None:
    """Return `spans` without those in paragraphs of another language, which are masked in `passage`."""
    return None if spans is None else [span for span in spans if passage[span.start : span.start + 1].strip()]


def _restore_offsets(mentions: Mentions, text: str, plain_text: str) -> Mentions:
    """Map the offsets of `mentions` from `plain_text` to `text`, which still has its markup and hyphenation."""
    if mentions and plain_text != text:
        offset_map = OffsetMap(text)
        for index, mention in enumerate(mentions):
            start, end = offset_map.map_span(mention.start, mention.end)
            mentions[index] = mention._replace(start=start, end=end, text=text[start:end])
    return mentions


@lru_cache(8)
def _build_speaker_labeller(names: tuple[str, ...]) -> Labeller:
    return Labeller.from_dictionaries(build_speaker_dictionary(names), matcher_class=BaseFormMatcher)
