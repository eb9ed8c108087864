"""Citations of numbered acts."""

import pytest
from marked_text import list_ids, map_ids_by_text


@pytest.mark.parametrize(
    ("language", "citation", "expected_id"),
    [
        ("de", "Richtlinie 2006/123/EG", "legislation:services-directive"),
        ("fr", "règlement (CE) n° 1049/2001", "regulation:1049/2001"),
        ("pl", "rozporządzenia Rady (WE) nr 1/2003", "regulation:1/2003"),
        ("hu", "2004/18/EK irányelvet", "directive:2004/18"),
        ("el", "κανονισμού (ΕΕ) 2019/943", "regulation:2019/943"),
        ("bg", "Регламент (ЕО) № 1049/2001", "regulation:1049/2001"),
    ],
)
def test_a_citation_has_the_same_id_in_every_language(language, citation, expected_id):
    assert map_ids_by_text(f"X: {citation}.", language) == {citation: expected_id}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "It amends Regulations (EC) No 1/2003 and (EC) No 4/2009.", ["regulation:1/2003", "regulation:4/2009"]),
        ("en", "See Directives 2004/17/EC, 92/50/EEC.", ["directive:2004/17", "directive:92/50"]),
        ("en", "See the [Habitats Directive MISC] (92/43/EEC).", ["legislation:habitats-directive"] * 2),
        ("en", "See Regulation 1049/2001 (EC).", ["regulation:1049/2001"]),
        ("en", "See the rules on toys (88/378/EEC).", [None]),
        ("de", "Siehe die Richtlinien 2004/17/EG und 2004/18/EG.", ["directive:2004/17", "directive:2004/18"]),
    ],
)
def test_the_suffix_of_a_standalone_number_is_not_linked_to_the_community(language, text, expected):
    assert list_ids(text, language) == expected
