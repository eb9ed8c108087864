"""Normalise the spellings of a person's gender."""

from ner.text.normalization import compute_folded_slug

# The normalized names of a column of genders.
GENDER_COLUMNS = ("speakergender", "mepgender", "gender", "sex")
_SPELLINGS_BY_GENDER = {
    "female": "female f w woman women fem femme feminin weiblich frau mujer femenino donna femmina vrouw kobieta",
    "male": "male m man men masc homme masculin mannlich mann hombre masculino uomo maschio mezczyzna",
    "non-binary": "non-binary nonbinary nb",
    "": "u unknown nkn",
}
_GENDERS_BY_SLUG = {slug: gender for gender, slugs in _SPELLINGS_BY_GENDER.items() for slug in slugs.split()}


def normalize_gender(value: str | None) -> str | None:
    """Return `female`, `male` or `non-binary` for a usual spelling, None if unknown, and any other `value` as it is."""
    return _GENDERS_BY_SLUG.get(compute_folded_slug(value or ""), value) or None
