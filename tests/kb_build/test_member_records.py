"""Building the bundled members and leaders from observations."""

from datetime import date

from ner.kb import load_registry_people
from ner.kb.loading import PEOPLE_FILE
from ner.kb.members import MEMBERS_DATE, load_members
from ner.kb.records import includes_date
from ner.kb_build.leaders import Office, merge_offices
from ner.kb_build.member_records import MemberFacts, Period, build_member
from ner.kb_build.member_sources import read_csv


def build_observation(iso_date, value):
    return Period(date.fromisoformat(iso_date), date.fromisoformat(iso_date), value)


def test_a_party_changes_with_the_group_and_extends_to_an_unobserved_seat():
    seats = [Period(date(2014, 7, 1), date(2019, 7, 1), "IE"), Period(date(2019, 7, 2), date(2024, 7, 15), "MT")]
    parties = [build_observation("2019-07-02", "Harbour"), build_observation("2024-07-15", "Cliff")]
    groups = [build_observation("2020-03-01", "PPE"), build_observation("2020-03-03", "NI")]
    member = build_member(MemberFacts("mep:9", ["Zoé Lee", "Zoe Lee", "Zoé Ray"], "female", "", seats, parties, groups))
    assert (member.name, member.other_names) == ("Zoé Lee", "Zoé Ray")
    assert member.seats == "IE 2014-07-01/2019-07-01|MT 2019-07-02/2024-07-15"
    assert member.groups == "PPE 2019-07-02/2020-03-01|NI 2020-03-02/2024-07-15"
    assert member.parties == "Harbour 2014-07-01/2020-03-01|Cliff 2020-03-02/2024-07-15"


def test_only_an_unlisted_office_holder_becomes_a_leader():
    offices = [
        Office("José Maria Roy", "President of Utopia", "2001", "2004", "Q9"),
        Office("Angela Dorothea Merkel", "Chancellor", "2005", "2021", "Q567"),
        Office("Manon Aubry", "Mayor", "2005", "2021"),
    ]
    [leader] = merge_offices(offices, read_csv(PEOPLE_FILE), [load_members()["mep:197533"]])
    assert (leader["id"], leader["offices"]) == ("person:jose-maria-roy", "President of Utopia 2001/2004")


def test_bundled_members_fill_the_parliament_with_consistent_ids():
    members = load_members()
    seated = [member for member in members.values() if includes_date(member.list_seats(), MEMBERS_DATE)]
    assert 700 < len(seated) <= 720
    assert all(member.gender and member.groups for member in seated)
    assert sum(member.to_person().country == "EE" for member in seated) == 7
    wikidata_ids = [member.wikidata_id for member in members.values() if member.wikidata_id]
    assert len(set(wikidata_ids)) == len(wikidata_ids)
    for person in load_registry_people():
        if member := members.get(person.entity.entity_id):
            assert member.wikidata_id in ("", person.entity.wikidata_id)
