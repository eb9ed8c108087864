"""Adapters that run spaCy and a transformers pipeline and return spans with Plenary's types."""

import re

from ner.records import Span

BERT_MODEL = "dslim/bert-base-NER"
SPACY_MODEL = "en_core_web_sm"
_TYPES_BY_LABEL = {"PERSON": "PER", "ORG": "ORG"} | dict.fromkeys(["GPE", "LOC", "FAC"], "LOC")
_TYPES_BY_LABEL |= dict.fromkeys(["NORP", "EVENT", "LAW", "LANGUAGE", "PRODUCT", "WORK_OF_ART"], "MISC")
# spaCy's models for other languages use different label sets.
_TYPES_BY_LABEL |= dict.fromkeys(["PER", "PRS", "persName"], "PER") | dict.fromkeys(["placeName", "geogName"], "LOC")
_TYPES_BY_LABEL |= {"orgName": "ORG"} | dict.fromkeys(["MISC", "EVN", "WRK", "OBJ"], "MISC")
# The fastest of 16, 64, 256 and spaCy's default.
SPACY_BATCH_SIZE = 16


def load_spacy_ner(model_name=SPACY_MODEL):
    """Load only the NER component of `model_name`. It has a separate encoder, so it needs no other component."""
    import spacy

    components = "tok2vec tagger morphologizer parser senter attribute_ruler lemmatizer trainable_lemmatizer"
    return spacy.load(model_name, exclude=components.split())


def load_bert_pipeline(**options):
    """Load `BERT_MODEL` as a transformers pipeline with `options`."""
    import transformers

    return transformers.pipeline("token-classification", BERT_MODEL, aggregation_strategy="first", **options)


def tag_with_spacy(texts, model_name=SPACY_MODEL):
    """Return the spans that spaCy's `model_name` finds in each of `texts`, without a leading article."""

    def build_span(entity):
        article = re.match(r"(?:[Tt]he )?", entity.text)
        return Span(entity.start_char + article.end(), entity.end_char, _TYPES_BY_LABEL[entity.label_])

    return [
        [build_span(entity) for entity in document.ents if entity.label_ in _TYPES_BY_LABEL]
        for document in load_spacy_ner(model_name).pipe(texts)
    ]


def tag_with_bert(texts):
    """Return the spans that `BERT_MODEL` finds in each of `texts`. Sorting by length minimizes padding."""
    indices = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    outputs = load_bert_pipeline()([texts[index] for index in indices], batch_size=16)
    entities_by_index = dict(zip(indices, outputs, strict=True))
    return [
        [Span(entity["start"], entity["end"], entity["entity_group"]) for entity in entities_by_index[index]]
        for index in range(len(texts))
    ]
