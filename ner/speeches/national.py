"""The parliament of a speech, and the speaker lines of national records."""

import re
from typing import NamedTuple

from ner.kb.parliaments import UNKNOWN_PARLIAMENT, is_european_name, resolve_parliament
from ner.records import Source, Speech

# "President of the Government" and its translations are not the chair.
_CHAIR_PATTERN = re.compile(
    r"(?:(?:the|an|de|der|die|el|la|le|il|o|a|mr|madam|mme|m|señora?|sra?|sr\.ª|deputy|acting|temporary|house"
    r"|herr|fru|förste|andre|tredje|vice|ensimmäinen|toinen)\.?[ -]){0,3}"
    r"(?:(?:vize|alters|vice|bundestags)?-?pr[äée]sid(?:ent(?:in|e|a)?|ency)(?! (?:of|d[aeiou]|de[lrs])\w{0,2}\b)"
    r"|speaker(?! \d)|chair(?:man|woman|person)?(?! of)|(?:leas-)?ch?(?:eann comhairle|athaoirleach)(?: gníomhach)?"
    r"|voorzitter|talman(?:nen)?|formand(?:en)?|(?:vara)?puhemies|(?:wice)?marszałek|(?:pod)?predsedni(?:k|ca)"
    r"|předsedající|elnök)(?!\w)",
    re.IGNORECASE,
)
# As in "Anf. 12", the number of a speech in the Riksdag.
_NUMBER_PATTERN = re.compile(r"^Anf\. ?\d+ ")
_HONORIFIC_PATTERN = re.compile(
    r"(?:(?:Deputy|Senator|Mrs?|Ms|Dr|Prof|h\. c|Hon|Herr|Frau|Fru|Fröken|Mme|Sra?|El señor|La señora|Statsrådet)"
    r"\b\.?(?:-Ing\.)? )+"
)
_OFFICE_PATTERN = re.compile(r"(?:minist|president|secretar)\w* (?:of|for|de[l]?) ", re.IGNORECASE)
_BRACKETS_PATTERN = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
MAX_LINE_LENGTH, _MAX_GROUP_LENGTH = 300, 30


class SpeakerLine(NamedTuple):
    """The parts of a line such as "Dr. Anna Beispiel (SPD):"."""

    name: str | None = None
    group: str | None = None
    is_chair: bool = False


def get_parliament_name(speech: Speech) -> str | None:
    """Return the parliament that the source states for `speech`, or that was inferred. A user's column wins."""
    is_parlamint = speech.source == Source.PARLAMINT
    default = (speech.speaker_country or UNKNOWN_PARLIAMENT) if is_parlamint else speech.parliament
    return dict(speech.other_columns).get("parliament") or default


def resolve_national_parliament(name: str | None) -> str | None:
    """Return the value of the column `parliament` for `name`, which is None for the European Parliament."""
    return resolve_parliament(name) if name and not is_european_name(name) else None


def is_chair_title(text: str) -> bool:
    """Return True if `text`, a role or a speaker line, starts with the title of a national parliament's chair."""
    return bool(_CHAIR_PATTERN.match(text))


def parse_speaker_line(line: str) -> SpeakerLine:
    """Split `line` into its parts. An office may precede the name, follow a comma, or have the name in brackets."""
    line = _NUMBER_PATTERN.sub("", line[:MAX_LINE_LENGTH]).strip(" :.–—-")
    chair = _CHAIR_PATTERN.match(line)
    name = re.split(r"[(\[,]", line[chair.end() if chair else 0 :], maxsplit=1)[0]
    group = [None, *_BRACKETS_PATTERN.findall(line)][-1]
    is_office = _OFFICE_PATTERN.search(name) or (chair and not name.strip())
    if group and (_HONORIFIC_PATTERN.match(group) or (is_office and not group.isupper())):
        name, group = group, None
    words = strip_honorifics(name).split()
    # Where the whole name is in capitals, the words before it are the office.
    if len(words) > 2 and all(map(str.isupper, words[-2:])) and words[0].istitle():
        words = words[next(index for index, word in enumerate(words) if word.isupper()) :]
    name = " ".join(word.title() if word.isupper() else word for word in words)
    return SpeakerLine(name or None, group if group and len(group) <= _MAX_GROUP_LENGTH else None, bool(chair))


def strip_honorifics(name: str) -> str:
    """Return `name` without leading titles such as "Deputy" and "Dr."."""
    match = _HONORIFIC_PATTERN.match(name := name.strip())
    return name[match.end() :] if match else name
