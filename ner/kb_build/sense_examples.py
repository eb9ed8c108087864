"""Read the labelled uses of locations' names, and generate unlabelled uses of capitals."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from ner.errors import PlenaryError
from ner.kb.senses import GOVERNMENT_SENSE, load_senses
from ner.kb_build.speech_texts import SpeechText
from ner.languages.language import Language, read_toml
from ner.linking.sense_features import extract_location_features, index_location_ids
from ner.records import Mention

_LABELS_FILE = Path(__file__).with_name("sense_labels.toml")
# The number of characters that an example has on each side of its name.
_WINDOW = 500
# The maximum number of substituted names per language, by their subtype.
_COUNT_BY_SUBTYPE = {"country": 550, "city": 250, "public figure": 150}
# A language with more endings than this marks grammatical case on names.
_MAX_CASELESS_ENDING_COUNT = 12
# Each final letter that a capital shares with the substituted name, up to three, multiplies its probability by this.
_ENDING_WEIGHT = 30


class NameContext(NamedTuple):
    """A use of `name`, an alias of `entity_id`, with the text to its `left` and `right`."""

    language: Language
    left: str
    name: str
    right: str
    entity_id: str

    @classmethod
    def from_span(cls, language: Language, text: str, start: int, end: int, entity_id: str) -> Self:
        left, right = text[max(start - _WINDOW, 0) : start], text[end : end + _WINDOW]
        return cls(language, left, text[start:end], right, entity_id)

    def extract_features(self) -> list[str]:
        text, start = self.left + self.name + self.right, len(self.left)
        return extract_location_features(text, start, start + len(self.name), self.entity_id, self.language)

    @property
    def previous_word(self) -> str:
        return self.left.rstrip().rpartition(" ")[2].lower()


class LabelledMention(NamedTuple):
    speech: SpeechText
    location_id: str
    context: NameContext
    sense: str


def read_labelled_mentions(speeches: Iterable[SpeechText]) -> Iterator[LabelledMention]:
    """Yield the labelled mentions. Raise `PlenaryError` if the text of one is missing from `speeches`."""
    speech_by_id = {speech.speech_id: speech for speech in speeches}
    for speech_id, start, end, entity_id, sense in read_toml(_LABELS_FILE)["mentions"]:
        if not (speech := speech_by_id.get(speech_id)):
            raise PlenaryError(f"The labelled speech {speech_id} is in neither WAREHOUSE nor CORPORA.")
        context = NameContext.from_span(Language.from_code(speech.language), speech.text, start, end, entity_id)
        yield LabelledMention(speech, index_location_ids()[entity_id], context, sense)


def generate_examples(language: Language, texts: Iterable[tuple[str, Sequence[Mention]]]) -> Iterator[NameContext]:
    """Yield the uses of capitals in `texts`, and then uses of other names with a capital substituted for each.

    Capitals are rare, but countries, cities and leaders stand in the same kinds of phrase.
    """
    government_ids = load_senses().ids_by_sense[GOVERNMENT_SENSE]
    capital_ids = {entity_id: city_id for city_id in government_ids for entity_id in (city_id, government_ids[city_id])}
    contexts_by_subtype = defaultdict(list)
    for text, mentions in texts:
        for mention in mentions:
            capital_id = capital_ids.get(mention.entity_id or "")
            context = NameContext.from_span(language, text, mention.start, mention.end, capital_id or "")
            contexts_by_subtype["capital" if capital_id else mention.subtype].append(context)
    yield from (capitals := contexts_by_subtype["capital"])
    # A capital takes other articles and prepositions than a country: "à Paris", but "en France".
    unusable_words = language.words.stop - {capital.previous_word for capital in capitals}
    nouns, generator = [capital for capital in capitals if capital.name.istitle()], random.Random(0)
    for subtype, count in _COUNT_BY_SUBTYPE.items():
        contexts = [context for context in contexts_by_subtype[subtype] if _is_substitutable(context, unusable_words)]
        for context in generator.sample(contexts, min(count, len(contexts))) if nouns else ():
            [capital] = generator.choices(nouns, [_weigh_ending(context, noun.name) for noun in nouns])
            yield context._replace(name=capital.name, entity_id=capital.entity_id)


def _is_substitutable(context: NameContext, unusable_words: frozenset[str]) -> bool:
    has_title = context.previous_word in context.language.words.titles
    return context.name.istitle() and not has_title and context.previous_word not in unusable_words


def _weigh_ending(context: NameContext, name: str) -> float:
    if len(context.language.words.endings) <= _MAX_CASELESS_ENDING_COUNT:
        return 1.0
    return float(_ENDING_WEIGHT ** sum(context.name[-length:] == name[-length:] for length in (1, 2, 3)))
