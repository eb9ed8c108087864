"""Build a dictionary of the speakers of a sitting."""

from collections.abc import Iterable

from ner.dictionary.entries import Dictionary, Entry
from ner.languages import ENGLISH
from ner.linking.person_names import is_full_name
from ner.text.normalization import list_family_name_candidates


def build_speaker_dictionary(names: Iterable[str]) -> Dictionary:
    """Return entries without ids for the full names in `names`, and for their family names after an honorific."""
    aliases = []
    for name in filter(is_full_name, names):
        aliases.append(name)
        # A family name needs an honorific, because Hall and Green are also common words.
        for family_name in list_family_name_candidates(name):
            aliases += (f"{honorific.title()} {family_name}" for honorific in ENGLISH.words.addresses)
    return Dictionary.from_entries(Entry(alias, "PER", "speakers") for alias in aliases)
