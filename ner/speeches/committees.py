"""The policy areas, which are the Parliament's 20 standing committees, and the committees that a text names."""

import re
from functools import cache

from ner import kb
from ner.languages import ENGLISH, Language
from ner.text.normalization import compute_folded_slug

POLICY_AREAS = tuple(
    "AFCO AFET AGRI BUDG CONT CULT DEVE ECON EMPL ENVI FEMM IMCO INTA ITRE JURI LIBE PECH PETI REGI TRAN".split()
)
# Subcommittees, and special and former committees, count with the standing committee that has their subject.
_OTHER_CODES_BY_AREA = {
    "AFET": ("DROI", "SEDE", "INGE"),
    "AGRI": ("ANIT",),
    "ECON": ("FISC", "CRIS"),
    "ENVI": ("SANT", "BECA", "COVI"),
    "ITRE": ("AIDA",),
    "LIBE": ("PEGA",),
}
AREAS_BY_CODE = {code: area for area in POLICY_AREAS for code in (area, *_OTHER_CODES_BY_AREA.get(area, ()))}
# The last two letters of a word in a name may be a case ending.
_MIN_INFLECTED_LENGTH, _MIN_STEM_LENGTH = 5, 4


def find_committee_areas(text: str, language_code: str) -> set[str]:
    """Return the policy areas of the committees that `text` names, in English or in the language `language_code`."""
    pattern, areas = _compile_names(language_code)
    return {areas[(match.lastindex or 0) - 1] for match in pattern.finditer(compute_folded_slug(text))}


@cache
def _compile_names(language_code: str) -> tuple[re.Pattern[str], list[str]]:
    """Return a pattern with one group for each name of a committee, longest first, and the area of each group."""
    areas_by_id = {
        record.entity.entity_id: AREAS_BY_CODE[name]
        for record in kb.load_registry_entities()
        for name in record.names
        if name in AREAS_BY_CODE and str(record.entity.entity_id).startswith("committee:")
    }
    areas_by_slug = {
        compute_folded_slug(alias.text): area
        for language in (ENGLISH, Language.from_code(language_code))
        for aliases in (*kb.load_core_aliases(language), kb.iterate_registry_aliases(language))
        for alias in aliases
        # In lower case, an acronym such as PETI or CONT is a word in some language.
        if (area := areas_by_id.get(alias.record.entity.entity_id)) and not alias.text.isupper()
    }
    slugs = sorted(areas_by_slug, key=lambda slug: (-len(slug), slug))
    groups = "|".join(f"({'-'.join(map(_build_word_regex, slug.split('-')))})" for slug in slugs)
    # Most names start with one of a few words, so this test spares most positions the trial of each group.
    prefixes = "|".join(sorted({slug[:_MIN_STEM_LENGTH] for slug in slugs}))
    return re.compile(rf"\b(?={prefixes})(?:{groups})\b"), [areas_by_slug[slug] for slug in slugs]


def _build_word_regex(word: str) -> str:
    stem = word[: max(len(word) - 2, _MIN_STEM_LENGTH)]
    return rf"{stem}\w{{0,4}}" if len(word) >= _MIN_INFLECTED_LENGTH else word
