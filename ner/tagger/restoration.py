"""Restore the capitalisation and punctuation of English text, as a token classification task for a student."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from ner.languages import ENGLISH
from ner.records import Word
from ner.tagger.lexicon import WORD_PATTERN, Lexicon
from ner.tagger.serialization import Manifest
from ner.tagger.student import QuantizedStudent
from ner.text.tokens import tokenize_texts

BUNDLED_RESTORER_DIRECTORY = Path(__file__).with_name("restorer")
# A word's class is twice the index of the mark that follows it, plus one if the word is capitalised.
PUNCTUATION_MARKS = ("", ",", ".", "?")
# Sentence ends are rare classes, so the unweighted network predicts too few of them.
_MARK_WEIGHTS = np.array([1.0, 1.3, 1.8, 1.8], np.float32)
_PREFIX_PATTERN = re.compile(r"^(?:un|non|re|over|under)(?=.{5})")
_SUFFIX_PATTERN = re.compile(r"(?<=.{5})(?:'?s|ed|ing|ly)$")
# A shorter word is capitalised only if it has a capitalised form in the lexicon or follows a title.
_MIN_UNSEEN_NAME_LENGTH = 4


class Restorer:
    """The restoration network and the lexicon in `directory`."""

    def __init__(self, directory: Path = BUNDLED_RESTORER_DIRECTORY) -> None:
        self._network = QuantizedStudent(directory, Manifest.read(directory))
        self.lexicon = Lexicon.load(directory)

    def is_known_word(self, word: str) -> bool:
        """Return whether the lower-case `word` or its stem is in the lexicon or the tokenizer's vocabulary."""
        forms = (word, _PREFIX_PATTERN.sub("", word), _SUFFIX_PATTERN.sub("", word))
        return any(form in self.lexicon.word_counts or self.is_in_tokenizer_vocabulary(form) for form in forms)

    def is_in_tokenizer_vocabulary(self, word: str) -> bool:
        """Return whether `word` is a single word piece."""
        return self._network.word_pieces.tokenizer.token_to_id(word) is not None

    def restore_formatting(self, words: list[Word]) -> list[Word]:
        """Restore the case and punctuation of `words`. Existing capitals, as in a repaired name, are preserved."""
        texts = [word.text.lower() for word in words]
        tokens = tokenize_texts([" ".join(texts)])
        if not len(tokens):
            return words
        offsets = np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])
        token_indices = np.minimum(tokens.starts.searchsorted(offsets), len(tokens) - 1)
        probabilities = self._network.predict_probabilities(tokens)[token_indices].reshape(len(words), -1, 2)
        marks = [PUNCTUATION_MARKS[index] for index in (probabilities.sum(2) * _MARK_WEIGHTS).argmax(1)]
        marks[-1] = "?" if marks[-1] == "?" else "."
        forms, restored_words = self.lexicon.capitalised_forms, list[Word]()
        for index, (word, is_capitalised) in enumerate(zip(words, probabilities.sum(1)[:, 1] > 0.5, strict=True)):
            text, previous_text = word.text, restored_words[-1].text if restored_words else ""
            if is_capitalised and text.islower() and self._is_plausible_name(text, previous_text):
                text = WORD_PATTERN.sub(lambda match: forms.get(match[0], match[0].capitalize()), text)
            if index == 0 or marks[index - 1] in (".", "?"):
                text = text[0].upper() + text[1:]
            restored_words.append(word._replace(text=text + marks[index]))
        return restored_words

    def _is_plausible_name(self, word: str, previous_word: str) -> bool:
        if word in self.lexicon.capitalised_forms or previous_word.lower() in ENGLISH.words.titles:
            return True
        # An unknown word is probably a recognition error, and capitalising it would produce a false name.
        return len(word) >= _MIN_UNSEEN_NAME_LENGTH and self.is_known_word(word.removesuffix("'s"))


get_restorer = cache(Restorer)
