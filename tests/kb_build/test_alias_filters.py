from ner.kb_build.alias_filters import drop_misaligned_aliases
from ner.languages import Language


def test_aliases_with_words_outside_the_name_are_dropped():
    valid = {"Bośnia i Hercegowina": "country:BA", "Rosją": "country:RU", "rosyjskiej": "nationality:RU"}
    misaligned = {
        "Chin wobec Tajwanu": "nationality:CN",
        "Łotwa i Estonia": "country:LV",
        "Europejskiej": "institution:european-union",
    }
    assert drop_misaligned_aliases(valid | misaligned, Language.from_code("pl")) == valid
