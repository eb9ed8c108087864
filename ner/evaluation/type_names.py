"""Normalisation of the entity type names in two sets of labels."""

import logging
from collections.abc import Sequence

from ner.dictionary.sources.user_lists import normalize_entity_type
from ner.evaluation.scores import map_types
from ner.records import Sentence

log = logging.getLogger(__name__)

_STANDARD_TYPES = {"PER", "ORG", "LOC", "MISC"}
# Maps the fine-grained types of OntoNotes and spaCy. Quantities and times map to None: they are not named entities.
_COARSE_TYPES: dict[str, str | None] = {
    **dict.fromkeys(("GPE", "FAC", "FACILITY"), "LOC"),
    **dict.fromkeys(("NORP", "EVENT", "LAW", "LANGUAGE", "PRODUCT", "WORK_OF_ART"), "MISC"),
    **dict.fromkeys(("DATE", "TIME", "MONEY", "PERCENT", "QUANTITY", "ORDINAL", "CARDINAL")),
}


def reconcile_types(first: Sequence[Sentence], second: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Map `first` and `second` to common type names. Keep custom types, and fine-grained ones if both use any."""
    type_sets = [{label.types[0] for sentence in side for label in sentence.labels} for side in (first, second)]
    mapping = _build_type_mapping(type_sets)
    if renames := [f"{source} as {target}" for source, target in mapping.items() if target not in (source, None)]:
        log.warning("Counting %s.", ", ".join(renames))
    if dropped_types := [source for source, target in mapping.items() if target is None]:
        log.warning("Ignoring the types %s: quantities and times are not named entities.", ", ".join(dropped_types))
    left, right = (set(filter(None, map(mapping.get, types))) for types in type_sets)
    if extra_types := sorted((left ^ right) - _STANDARD_TYPES):
        log.warning("The types %s occur in only one set of labels, so they cannot match.", ", ".join(extra_types))
    return map_types(first, mapping.get), map_types(second, mapping.get)


def _build_type_mapping(type_sets: list[set[str]]) -> dict[str, str | None]:
    is_fine_grained = all(any(type_.upper() in _COARSE_TYPES for type_ in types) for types in type_sets)
    mapping: dict[str, str | None] = {}
    spellings: dict[str, str] = {}
    for type_ in sorted(set.union(*type_sets)):
        name = normalize_entity_type(type_)
        name = spellings.setdefault(name.upper(), name)
        mapping[type_] = name if is_fine_grained else _COARSE_TYPES.get(name.upper(), name)
    return mapping
