"""Tests of tokenization and sentence splitting."""

from hypothesis import given
from hypothesis import strategies as st

from ner.text.sentences import find_sentence_bounds, split_sentences
from ner.text.tokens import split_words, tokenize_texts

# Letters, accents, a soft hyphen, whitespace, symbols, Han, and the halves of a surrogate pair.
EDGE_CASE_TEXTS = st.lists(st.sampled_from("aЖ7\u0301\u00ad \n\x1c\u200b_.北😀\ud83d\ude00"), max_size=30).map("".join)


@given(st.lists(st.text(max_size=30) | EDGE_CASE_TEXTS, max_size=5))
def test_token_offsets_are_relative_to_their_text(texts):
    tokens = tokenize_texts(texts)
    for index, text in enumerate(texts):
        text_slice = tokens.get_text_slice(index)
        words = [text[start:end] for start, end in zip(tokens.starts[text_slice], tokens.ends[text_slice], strict=True)]
        assert words == tokens.get_words(index) == split_words(text)


def test_combining_accents_do_not_split_words_and_chinese_is_split_by_character():
    assert split_words("S\u030cefc\u030covic\u030c's 北京") == ["S\u030cefc\u030covic\u030c", "'", "s", "北", "京"]


def test_sentence_offsets_count_code_points_from_the_start_of_the_speech():
    text = "😀 Mr. Šulc agreed. So did I.\nNo"
    assert split_sentences(text) == ["😀 Mr. Šulc agreed.", "So did I.", "No"]
    assert list(find_sentence_bounds(text))[1] == (19, 28)
