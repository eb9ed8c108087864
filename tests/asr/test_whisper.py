from ner.asr.whisper import remove_repetition_loops


def test_repetition_loop_is_reduced_to_one_occurrence():
    assert remove_repetition_loops([1, 2, *[3, 4, 5] * 9]) == [1, 2, 3, 4, 5]
    assert remove_repetition_loops([1, 2, 2, 3, 2, 3]) == [1, 2, 2, 3, 2, 3]
