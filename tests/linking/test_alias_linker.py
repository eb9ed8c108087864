"""Linking by bundled aliases and by abbreviations that a text defines."""

from datetime import date

import pytest
from marked_text import link_mentions, list_ids, map_ids_by_text

from ner import kb
from ner.languages import Language

COMMISSION_ID = "institution:european-commission"
EPP_GROUP_ID = "group:group-of-the-european-peoples-party-christian-democrats"


def test_aliases_share_an_id_and_a_nationality_has_another():
    ids = map_ids_by_text(
        "The UK, Britain and the United Kingdom met the ECB, or European Central Bank, and Russian envoys."
    )
    assert {ids[name] for name in ("UK", "Britain", "United Kingdom")} == {"country:GB"}
    assert ids["ECB"] == ids["European Central Bank"]
    assert ids["Russian"] == "nationality:RU"


def test_organisations_have_subtypes_and_countries_have_wikidata_ids():
    mentions = link_mentions("In Poland, [Pfizer ORG] and [Google ORG] met [Oxfam ORG] and [Law and Justice ORG].")
    assert [mention.subtype for mention in mentions] == ["country", "company", "company", "ngo", "party"]
    assert (mentions[0].wikidata_id, mentions[2].entity_id) == ("Q36", "organisation:google")


@pytest.mark.parametrize(
    ("language", "text", "name", "expected_id"),
    [
        ("de", "Das Gas aus Russland fehlt.", "Russland", "country:RU"),
        ("pl", "Nie chcemy gazu z Rosji.", "Rosji", "country:RU"),
        ("pl", "Tak jest w Niemczech.", "Niemczech", "country:DE"),
        ("fi", "Tuomitsemme Venäjän toimet.", "Venäjän", "country:RU"),
        ("el", "Καταδικάζουμε τη στάση της Ρωσίας.", "Ρωσίας", "country:RU"),
        ("ga", "Seasaimid le muintir na [hÚcráine LOC].", "hÚcráine", "country:UA"),
        ("hu", "Ez történt [Paraguayban LOC] is.", "Paraguayban", "country:PY"),
        ("de", "Was sagt die Kommission dazu?", "Kommission", COMMISSION_ID),
        ("cs", "Děkuji Evropské komisi za návrh.", "Evropské komisi", COMMISSION_ID),
        ("fr", "Le gouvernement russe refuse.", "russe", "nationality:RU"),
        ("de", "Für die PPE-Fraktion ist das klar.", "PPE-Fraktion", EPP_GROUP_ID),
        ("et", "Seda ütleb [Green Deal MISC].", "Green Deal", "programme:european-green-deal"),
        ("fi", "Tämä on [NATO:n ORG] asia.", "NATO:n", "organisation:nato"),
        ("fi", "Näin on [Euroopassa LOC].", "Euroopassa", "region:europe"),
        ("pl", "Byłem w [Glasgowie LOC].", "Glasgowie", "city:glasgow"),
        ("es", "Firmamos un acuerdo con Túnez.", "Túnez", "country:TN"),
        ("pl", "Podpisaliśmy umowę z Meksykiem.", "Meksykiem", "country:MX"),
        ("fr", "Il faut taxer TotalEnergies.", "TotalEnergies", "organisation:totalenergies"),
    ],
)
def test_an_alias_is_linked_in_any_language_inflection_and_script(language, text, name, expected_id):
    assert map_ids_by_text(text, language) == {name: expected_id}


@pytest.mark.parametrize(
    ("language", "name", "type_", "expected_id"),
    [
        ("en", "PEGA Committee", "ORG", "committee:committee-of-inquiry-on-pegasus"),
        ("en", "EU Chips Act", "MISC", "legislation:chips-act"),
        ("en", "UN Rome Statute", "MISC", "treaty:rome-statute"),
        ("en", "European Security Council", "ORG", None),
        ("pl", "Radzie Europejskiej", "ORG", "institution:european-council"),
        ("de", "Europäische Rat", "ORG", "institution:european-council"),
        ("de", "Europäische Ratespiel", "ORG", None),
        ("fr", "Guerre froide", "MISC", "event:cold-war"),
        ("en", "Hellenic Republic", "LOC", "country:GR"),
        ("en", "Swiss Confederation", "LOC", "country:CH"),
        ("de", "Republik Polen", "LOC", "country:PL"),
    ],
)
def test_a_multi_word_name_matches_only_close_variants_of_an_alias(language, name, type_, expected_id):
    assert map_ids_by_text(f"X: [{name} {type_}].", language) == {name: expected_id}


@pytest.mark.parametrize(
    ("text", "expected_type", "expected_id"),
    [
        ("We must regulate [TikTok PER].", "ORG", "organisation:tiktok"),
        ("We must resist [PiS PER].", "ORG", "organisation:law-and-justice"),
        ("We must tax [Elon Musk ORG].", "PER", "person:elon-musk"),
        ("We must remember [Bucha PER].", "LOC", "city:bucha"),
        ("We must thank [Ford PER].", "PER", None),
        ("We must thank [Sofia PER].", "PER", None),
        ("We must thank Mr [Lima PER].", "PER", None),
        ("We must thank Mr [Hamas PER].", "PER", None),
    ],
)
def test_an_unambiguous_name_overrides_the_type_of_its_span(text, expected_type, expected_id):
    [mention] = link_mentions(text)
    assert (mention.type, mention.entity_id) == (expected_type, expected_id)


def test_an_event_or_a_region_overrides_the_type_per():
    assert [mention.type for mention in link_mentions("[Brexit PER] and the [Donbas PER]")] == ["MISC", "LOC"]


@pytest.mark.parametrize(
    ("language", "text", "expected_id"),
    [
        ("hu", "Az [uniós MISC] jog ezt tiltja.", "institution:european-union"),
        ("hu", "[Uniós MISC] forrásokra van szükség.", "institution:european-union"),
        ("es", "El derecho [comunitario MISC] lo prohíbe.", "institution:european-community"),
    ],
)
def test_a_linked_adjective_keeps_the_type_misc(language, text, expected_id):
    [mention] = link_mentions(text, language)
    assert (mention.type, mention.entity_id) == ("MISC", expected_id)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("es", "Esto ocurre en [Gales LOC].", ["region:wales"]),
        ("it", "Succede nel [Galles LOC].", ["region:wales"]),
        ("el", "Στηρίζουμε τους [Ουκρανούς MISC].", ["nationality:UA"]),
        ("el", "Τα δικαιώματα των [Τουρκοκυπρίων MISC].", ["nationality:turkish-cypriot"]),
        ("en", "We met the [Welsh MISC] farmers.", ["nationality:welsh"]),
        ("de", "Wir trafen die [walisischen MISC] Bauern.", ["nationality:welsh"]),
        ("en", "We trade with [America LOC] and with [Latin America LOC].", ["country:US", "region:latin-america"]),
        ("de", "Wir verlieren diese Firmen an [Amerika LOC].", ["country:US"]),
        ("it", "Molti di loro sono giunti in [America LOC].", ["country:US"]),
        ("es", "Es el peor dictador de [América LOC].", ["region:americas"]),
        ("hu", "a [szlovák MISC] piacon", ["nationality:SK"]),
        ("pl", "Jego celem jest [Algier LOC].", ["city:algiers"]),
        ("pl", "Wrócił z [Algierii LOC].", ["country:DZ"]),
        ("sk", "Povedal to [slovenského MISC] ministra.", ["nationality:SK"]),
        ("pl", "Władze [Republiki Serbskiej LOC] milczą.", ["region:republika-srpska"]),
        ("sl", "Oblasti [Republike Srbske LOC] molčijo.", ["region:republika-srpska"]),
        ("sl", "Oblasti [Republike Srbije LOC] molčijo.", ["country:RS"]),
        ("es", "La pesca en el [Atlántico Sur LOC].", [None]),
        ("de", "Sie fuhr nach [Kiew PER].", ["city:kyiv"]),
        ("cs", "Vědí to i [kyperské MISC] úřady.", ["nationality:CY"]),
    ],
)
def test_similar_names_of_different_entities_are_distinguished(language, text, expected):
    assert list_ids(text, language) == expected


def test_an_added_accent_prevents_a_match_with_an_alternative_place_name():
    assert kb.find_place("Zölle", Language.from_code("de")) is None
    languages_by_name = {"Zwolle": "de", "Göteborg": "sv", "Goteborg": "en", "Paryżu": "pl", "Βρυξέλλες": "el"}
    assert all(kb.find_place(name, Language.from_code(code)) for name, code in languages_by_name.items())


def test_an_alias_is_linked_only_in_its_valid_years():
    text = "We condemn the [IRA ORG]."
    assert list_ids(text, date=date(2005, 1, 1)) == ["organisation:irish-republican-army"]
    assert list_ids(text, date=date(2023, 1, 1)) == [None]


def test_a_city_in_the_name_of_an_agreement_is_not_linked():
    text = (
        "The [Lisbon LOC] Treaty, the [Copenhagen LOC] summit and the [Berlin LOC] declaration came up in [Warsaw LOC]."
    )
    assert [entity_id for entity_id in list_ids(text) if str(entity_id).startswith("city:")] == ["city:warsaw"]


def test_this_house_is_linked_to_the_european_parliament():
    assert map_ids_by_text("I ask this [House ORG] to agree.") == {"House": "institution:european-parliament"}


def test_a_defined_abbreviation_gets_the_id_of_its_long_form():
    ids = map_ids_by_text(
        "The [Global Fisheries Forum ORG] ([GFF ORG]) met. "
        "The [GFF ORG] wants the [European Defence Fund ORG] ([EDF ORG]), and the [EDF ORG] only."
    )
    assert ids["GFF"] == ids["Global Fisheries Forum"] == "name:global fisheries forum"
    assert ids["EDF"] == "fund:european-defence-fund"


def test_an_acronym_is_extended_over_the_number_of_a_listed_name():
    assert map_ids_by_text("After [COP MISC] 27, the [ZXQ MISC] 12 failed.") == {"COP 27": "event:cop27", "ZXQ": None}
