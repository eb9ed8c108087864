"""Sampling of training sentences."""

from ner.training.sampling import sample_by_entity_density


def test_sampling_prefers_rare_names():
    sentences = [*(f"We thank the Council {index} times." for index in range(500)), "We thank Okonkwo."]
    assert "We thank Okonkwo." in sample_by_entity_density(sentences, word_budget=200, seed=0)
