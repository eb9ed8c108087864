import pytest

from ner.tagger.loading import Model
from ner.tagger.word_pieces import WordPieces
from ner.text.normalization import canonicalize_spelling
from ner.text.tokens import tokenize_texts


@pytest.mark.parametrize("language", ["en", "pl"])
def test_first_and_last_piece_match_the_full_tokenizer(language):
    word_pieces = WordPieces.load(Model.get_bundled(language).directory)
    letters = " ".join(f"{chr(code)} za{chr(code)}ski" for code in range(0x21, 0x530))
    tokens = tokenize_texts([f"{letters} 欧洲 Łódź Ρωσίας {'x' * 200}"])
    for word, piece_ids in zip(tokens.vocabulary, word_pieces.encode_tokens(tokens)[0].tolist(), strict=True):
        encoding = word_pieces.tokenizer.encode(canonicalize_spelling(word).lower(), add_special_tokens=False)
        expected = encoding.ids or [0]
        assert (piece_ids[0], piece_ids[-1]) == (expected[0], expected[-1]), word
