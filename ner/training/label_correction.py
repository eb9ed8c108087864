"""Correction of a model's training labels with dictionaries and capitalisation statistics."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ner.annotation.merging import label_and_merge_batch
from ner.dictionary.labelling import Labeller
from ner.languages import ENGLISH, OFFICIAL_LANGUAGES, Language
from ner.records import Mention, Span
from ner.text.tokens import Tokens
from ner.training.case_statistics import CaseStatistics

_CURRENCIES = "CHF DEM DKK ECU EUR Euro FRF GBP JPY PLN SEK USD".split()
_DOCUMENT_PART = r"(?:Amendment|Annex|Article|Chapter|Rule|Title)s?(?: [\dIVX]+\W?\w?\W?)?|Treat(?:y|ies)"
# A language code marks the original language of a speech, as in "(DE) Mr President".
_NON_ENTITY_PATTERN = re.compile("|".join([*_CURRENCIES, _DOCUMENT_PART, *map(str.upper, OFFICIAL_LANGUAGES)]))
_MIN_CONFIDENCE = 0.9


@dataclass(frozen=True)
class LabelCorrector:
    labeller: Labeller
    case_statistics: CaseStatistics
    language: Language = ENGLISH

    def correct_spans(self, tokens: Tokens, spans: list[list[Span]], types: Sequence[str]) -> list[list[Mention]]:
        """Merge `spans` with the dictionary matches in `tokens`, and keep the valid mentions of `types`."""
        mentions_by_text = label_and_merge_batch(tokens, spans, self.labeller, types, self.language)
        return [self.filter_mentions(*pair, types) for pair in zip(mentions_by_text, tokens.texts, strict=True)]

    def filter_mentions(self, mentions: list[Mention], text: str, types: Sequence[str]) -> list[Mention]:
        """Keep the `mentions` of `types`, except false positives of news-trained teachers: "the Committee", "EUR"."""
        return [mention for mention in mentions if mention.type in types and self._is_valid_mention(mention, text)]

    def _is_valid_mention(self, mention: Mention, text: str) -> bool:
        name = mention.text
        if mention.found_by != "tagger" or text.islower():
            return True
        if _NON_ENTITY_PATTERN.fullmatch(name):
            return False
        # Outside English, names can be lower case, such as Finnish committee names.
        if self.language.code != "en" and mention.score > _MIN_CONFIDENCE:
            return True
        if name == name.lower():
            # Nationalities are lower case in most languages, but a bare "comisión" or "gruppo" is not a name.
            return mention.type != "ORG" or not self.case_statistics.is_common_noun(name)
        # A valid name can equal a common word: "Mr Green", or a sentence-initial nationality such as "Francuski".
        exempt_type = "PER" if mention.start else "MISC"
        return mention.type == exempt_type or not self.case_statistics.is_common_noun(name)
