"""Builders for synthetic speeches and people in the formats of real files and API responses."""

import json

AUTHORITY_URL = "http://publications.europa.eu/resource/authority/"


def build_speech_text(name):
    """Return an English sentence that mentions `name`."""
    return f"We have to help the people of {name} this year, and we have to do it now."


def build_intervention_xml(
    number, text, *, group="PPE", member_id=900001, name="Ann | Lee", speaker_line=None, extra_attributes=""
):
    """Return the XML elements of the speech `number` with `text`. Guests have `member_id` 0."""
    return (
        f'<NUMERO ACT="{number}" VOD-START="2019-01-01T10:00:00"/><INTERVENTION>'
        f'<ORATEUR PP="{group}" LG="EN" MEPID="{member_id}" CODICT="{member_id or 77}" '
        f'LIB="{name}" {extra_attributes}><LG>EN</LG>'
        f'<EMPHAS NAME="B">{speaker_line or name.replace(" |", "")}</EMPHAS></ORATEUR>'
        f"<PARA>{text}</PARA></INTERVENTION>"
    )


def build_report_xml(date, *interventions, title="Fisheries (debate)"):
    """Return the verbatim report of the ISO `date`, with `interventions` in one chapter named `title`."""
    return build_multi_chapter_report_xml(date, ("1", title, "".join(interventions)))


def build_multi_chapter_report_xml(date, *chapters):
    """Return the report of `date` with `chapters` of (number, title, XML). Sub-chapters are siblings of chapters."""
    elements = "".join(
        f'<CHAPTER NUMBER="{number}"><TL-CHAP VL="DE">Fischerei</TL-CHAP><TL-CHAP VL="EN">{title}</TL-CHAP>'
        f"{content}</CHAPTER>"
        for number, title, content in chapters
    )
    head = f'<HEAD><META HTTP-EQUIV="Content-Type">{"-".join(reversed(date.split("-")))}</META></HEAD>'
    return f"<HTML>{head}<DEBATS>{elements}</DEBATS></HTML>"


def build_tagged_fragment_xml(role, *blocks):
    """Return an API fragment in the format of 2026. `role` is XML, and `blocks` are (language tag, text) pairs."""
    containers = (f'<blockContainer xml:lang="{language}"><p>{text}</p></blockContainer>' for language, text in blocks)
    return (
        '<oralStatements><speech xml:lang="en"><from xml:lang="en">'
        f'<person refersTo="epdata:person/900001">Ann Lee</person>, <role refersTo="">{role}</role>.</from>'
        f"{''.join(containers)}</speech></oralStatements>"
    )


def build_fragment_xml(text, *, language_tag="en", member_id=900001, name="Ann Lee", role=None, group="PPE"):
    """Return an API fragment with `text`. The speaker line has `name`, and `role` or else `group`."""
    line = f'<person refersTo="epdata:person/{member_id}">{name}</person>'
    line += f' (<organization refersTo="epdata:org/7018">{group}</organization>)' if group and not role else ""
    line += f', <role refersTo="">{role}</role>' if role else ""
    return (
        f'<oralStatements><speech><from xml:lang="{language_tag}" xml:space="preserve">{line}.</from>'
        f'<blockContainer><p xml:space="preserve">{text}</p></blockContainer></speech></oralStatements>'
    )


def build_api_speech(
    date,
    number,
    text,
    *,
    original_language="ENG",
    language_tag="en",
    member_id=900001,
    other_fragments=(),
    in_name_of=None,
    item="3",
    title="Fisheries (debate)",
):
    """Return the API row of the speech `number` on `date`, with English `text` and `other_fragments` by language."""
    serial = number.replace("-", "")
    activity_id = f"MTG-PL-{date}-OTH-{serial}"
    # Only `language_tag` in the XML marks a machine translation; the key does not.
    fragments = {"en": build_fragment_xml(text, language_tag=language_tag, member_id=member_id)} if text else {}
    fragments.update(other_fragments)
    item_number, *sub_numbers = item.split("-")
    record = {
        "id": f"eli/dl/doc/CRE-9-{date}-OTH-{serial}",
        "type": "WorkSubdivision",
        "is_part_of": f"eli/dl/doc/CRE-9-{date}-ITM-"
        + "-".join([item_number.zfill(3), *(part.zfill(2) for part in sub_numbers)]),
        "number": number,
        "notation_speechId": serial,
        "numbering": int(number.split("-")[1]),
        "originalLanguage": [f"{AUTHORITY_URL}language/{code}" for code in original_language.split()],
    }
    participation = {
        "id": f"eli/dl/participation/{activity_id}_{member_id}",
        "type": "Participation",
        "had_participant_person": [f"person/{member_id}"],
        "participation_role": "def/ep-roles/SPEAKER",
    }
    return {
        "id": f"eli/dl/event/{activity_id}",
        "type": "Activity",
        "activity_id": activity_id,
        "activity_date": date,
        "activity_start_date": f"{date}T10:00:00.115+02:00",
        "activity_label": {"en": title},
        "had_activity_type": "def/ep-activities/PLENARY_DEBATE_SPEECH",
        "had_participation": participation | ({"participation_in_name_of": in_name_of} if in_name_of else {}),
        "recorded_in_a_realization_of": [record | ({"api:xmlFragment": fragments} if fragments else {})],
        "inverse_consists_of": [f"eli/dl/event/MTG-PL-{date}-PVCRE-ITM-{item}"],
    }


def build_api_agenda_item(date, number, title):
    """Return the API row of the agenda item `number` on `date`, with `title`."""
    return {
        "id": f"eli/dl/event/MTG-PL-{date}-PVCRE-ITM-{number}",
        "type": "Activity",
        "activity_date": date,
        "activity_id": f"MTG-PL-{date}-PVCRE-ITM-{number}",
        "activity_label": {"en": f"{number}. {title}"},
        "had_activity_type": "def/ep-activities/PLENARY_DEBATE",
        "recorded_in_a_realization_of": [f"eli/dl/doc/CRE-9-{date}-ITM-{number:03}"],
    }


def build_api_sitting(date):
    """Return the API row of the sitting on `date`. Rows before 2020 have a timestamp of local midnight."""
    midnight = {"eli-dl:activity_date": {"@value": f"{date}T00:00:00+02:00", "type": "xsd:dateTime"}}
    return {
        "id": f"eli/dl/event/MTG-PL-{date}",
        "type": "Activity",
        "activity_id": f"MTG-PL-{date}",
        **(midnight if date < "2020" else {"activity_date": date}),
        "had_activity_type": "def/ep-activities/PLENARY_SITTING",
        "recorded_in_a_realization_of": [f"eli/dl/doc/PV-9-{date}-ATT"],
    }


def build_api_member(member_id=900001):
    """Return the API row of `member_id`, with a seat and memberships in `API_PARTY` and `API_COMMITTEE`."""
    seat = {
        "role": "def/ep-roles/MEMBER_PARLIAMENT",
        "represents": [f"{AUTHORITY_URL}country/IRL"],
        "organization": "org/ep-9",
    }
    party = {
        "role": "def/ep-roles/MEMBER",
        "membershipClassification": "def/ep-entities/NATIONAL_CHAMBER",
        "organization": "org/5",
    }
    committee = party | {"membershipClassification": API_COMMITTEE["classification"], "organization": "org/6"}
    substitute = committee | {"role": "def/ep-roles/MEMBER_SUBSTITUTE", "organization": "org/7"}
    period = {"id": "time-period/20090714", "type": "PeriodOfTime", "startDate": "2009-07-14"}
    return {
        "id": f"person/{member_id}",
        "type": "Person",
        "identifier": str(member_id),
        "label": "Ann LEE",
        "givenName": "Ann",
        "familyName": "Lee",
        "hasGender": f"{AUTHORITY_URL}human-sex/FEMALE",
        "hasMembership": [
            entry | {"type": "Membership", "memberDuring": period} for entry in (seat, party, committee, substitute)
        ],
    }


API_COMMITTEE = {
    "id": "org/6",
    "type": "Organization",
    "identifier": "6",
    "label": "PECH",
    "prefLabel": {"en": "Committee on Fisheries"},
    "classification": "def/ep-entities/COMMITTEE_PARLIAMENTARY_STANDING",
}
API_PARTY = {
    "id": "org/5",
    "type": "Organization",
    "identifier": "5",
    "label": "HP",
    "prefLabel": {"en": "Harbour Party"},
    "classification": "def/ep-entities/NATIONAL_CHAMBER",
}


def build_api_response(*rows, total=None, hits_without_row=()):
    """Return a response body with `rows`. With `total`, it is a search result that lists `hits_without_row` too."""
    search = {"searchResults": {"hits": [{"id": row["id"]} for row in rows]}, "meta": {"total": total}}
    context = [{"@base": "https://data.europarl.europa.eu/", "data": "@graph"}]
    data = [row for row in rows if row.get("activity_id") not in hits_without_row]
    return json.dumps({**({"data": data} if data else {}), **(search if total else {}), "@context": context})


def build_europarl_text(*turns, chapter="005", title="Fisheries (debate)"):
    """Return a Europarl `chapter` with `title` and `turns` of (SPEAKER attributes, text)."""
    lines = (f'<SPEAKER ID="{number:03}" {speaker}>\n{text}\n' for number, (speaker, text) in enumerate(turns, 1))
    return f'<CHAPTER ID="{chapter}">\n{title}\n{"".join(lines)}'


def build_eupdcorp_frame():
    """Return two EUPDCorp rows: a German speech with its translation, and an English speech by the chair."""
    import pandas as pd

    english_text = "We have written to Ghana, and we hope that it will answer soon."
    chair_text = "The debate on Kenya is closed, and the vote will be tomorrow."
    return pd.DataFrame(
        {
            "doc_id": [1.0, 2.0],
            "date": "2019-05-03",
            "firstname": ["Ann", "Bo"],
            "lastname": ["Lee", "Ek"],
            "country": ["AUT", "IRL"],
            "language": ["DE", "EN"],
            "mepid": [900001.0, 900002.0],
            "moderator": [0.0, 1.0],
            "party_db_code": ["EPP", None],
            "speech": ["Wir haben an Ghana geschrieben und hoffen, dass es bald antworten wird.", chair_text],
            "speech_en": [english_text, chair_text],
        }
    )
