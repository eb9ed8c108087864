"""The interface of all taggers, independent of network and tagging scheme."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from ner.records import Span
from ner.tagger.scheme import Probabilities, decode_spans
from ner.text.tokens import Tokens, batch_texts, tokenize_texts


class Tagger(ABC):
    """A model that predicts spans of the entity types in `types`."""

    types: tuple[str, ...]

    @abstractmethod
    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        """Return one row per token of `tokens`, with the columns of `ner.tagger.scheme`."""

    def find_spans(self, tokens: Tokens) -> list[list[Span]]:
        """Return one list of entity spans per text of `tokens`."""
        if not len(tokens):
            return [[] for _ in tokens.texts]
        return decode_spans(self.predict_probabilities(tokens), tokens, self.types)

    def tag(self, texts: Iterable[str]) -> list[list[Span]]:
        """Tokenize `texts` in batches and return one list of entity spans per text."""
        return [spans for batch in batch_texts(texts) for spans in self.find_spans(tokenize_texts(batch))]
