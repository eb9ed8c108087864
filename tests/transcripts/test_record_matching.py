import random

import pytest

from ner.records import Word
from ner.transcripts.record_matching import RecordingIndex, WrittenRecord, remove_repeated_words


def generate_words(seed, word_count):
    rng = random.Random(seed)
    return [f"w{rng.randrange(2000)}" for _ in range(word_count)]


SPEECHES = [generate_words(index, 200) for index in range(12)]
RECORD = WrittenRecord([" ".join(words)] for words in SPEECHES)


def add_times(texts):
    """Return `texts` as words of one second each."""
    return [Word(text, index, index + 1) for index, text in enumerate(texts)]


def find_passages(texts, record=RECORD):
    return record.find_repeated_passages(RecordingIndex.from_words(add_times(texts)))


def test_only_the_quoted_passage_of_a_meeting_is_repeated():
    meeting = generate_words("before", 300) + SPEECHES[4] + generate_words("after", 300)
    assert find_passages(meeting) == [(300, 499)]


@pytest.mark.parametrize("seed", range(5))
def test_a_passage_is_found_with_a_fifth_of_its_words_wrong(seed):
    rng = random.Random(seed)
    words = add_times(["error" if rng.random() < 0.2 else word.upper() for word in SPEECHES[2]])
    assert remove_repeated_words(words, RECORD.find_repeated_passages(RecordingIndex.from_words(words))) == []


def test_interpreted_speeches_between_and_around_literal_ones_are_repeated():
    channel = generate_words("a", 180) + SPEECHES[1] + generate_words("b", 350) + SPEECHES[4] + generate_words("c", 200)
    assert find_passages(channel) == [(0, len(channel) - 1)]


def test_commentary_between_two_excerpts_is_not_repeated():
    programme = generate_words("a", 100) + SPEECHES[1] + generate_words("b", 300) + SPEECHES[10]
    assert find_passages(programme) == [(100, 299), (600, 799)]


def test_a_meeting_after_the_end_of_the_sitting_is_not_repeated():
    channel = SPEECHES[9] + generate_words("a", 200) + SPEECHES[11] + generate_words("b", 500)
    assert find_passages(channel) == [(0, 599)]


def test_a_shared_formula_matches_only_if_it_is_most_of_a_clip():
    formula = SPEECHES[3][:15]
    assert find_passages(generate_words("a", 100) + formula + generate_words("b", 100)) == []
    assert find_passages(formula) == [(0, 14)]


def test_any_language_version_of_a_speech_matches():
    translation = generate_words("translation", 150)
    assert find_passages(translation, WrittenRecord([[" ".join(SPEECHES[0]), " ".join(translation)]])) == [(0, 149)]


@pytest.mark.parametrize("texts", [[], ["..."], ["one", "two"]])
def test_input_without_an_ngram_has_no_passage(texts):
    assert find_passages(texts) == find_passages(SPEECHES[0], WrittenRecord([[" ".join(texts)]])) == []


def test_a_turn_keeps_its_new_words_but_no_fragment_beside_a_passage():
    words = add_times(generate_words("turn", 100))
    assert remove_repeated_words(words, [(5, 59)]) == words[60:]
    assert remove_repeated_words(words, [(90, 99), (5, 59), (10, 20)]) == words[60:90]
    assert remove_repeated_words(words[:3], [(5, 59)]) == words[:3]
