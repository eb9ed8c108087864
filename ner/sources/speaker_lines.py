"""Parser for the lines that name a speaker or the chair in the plain text of a verbatim report."""

import re
from typing import NamedTuple

from ner.speeches import proceedings
from ner.speeches.groups import find_group
from ner.text.normalization import recase_uppercase_name

# A list of joint authors can fill several lines.
_MAX_LABEL_LENGTH = 700

_DASH = "[-‐‑–—―−]"
# A label ends with a full stop or a dash, or both. A full stop after an initial or an abbreviated title is no end.
_LABEL_END_PATTERN = re.compile(
    rf"(?:(?<!\b[^\W\d_])(?<!\b[DJMS]r)(?<!\bSt)|(?=\.\s*{_DASH}))\.(?!\w)[.,]?\s*(?P<dash>{_DASH}\s*)?"
    rf"|(?:(?<=\)),? ?| )(?P<bare_dash>{_DASH})\s+(?=[^\Wa-z]|\()"
)
_GROUP_PATTERN = re.compile(r" ?\( ?([^()]{1,30}?) ?\)")
_AUTHOR_SEPARATOR_PATTERN = re.compile(r", | (?:and|et|und|och|og|ja|és|și|şi|και|и) ")
# These conjunctions also occur inside family names, as in "Brito e Cunha".
_FULL_NAME_SEPARATOR_PATTERN = re.compile(r"(\S+ \S.*?) (?:[aeiuy]|en|in|ir|un) (\S+ \S.*)")
_PARTICLE_PATTERN = re.compile(r"\w{1,3}|dell[aeo]|degli|\w{0,4}['‘’-]\w.*")
_CHAIR_HEADING_PATTERN = re.compile(
    r"(?:(?P<prefix>[^\W\d_][^:\d]{4,25}):|PR[EÉ]SID\w+ D\w+['’]?|Puhetta johti(?: \w*puhemies)?) ?"
    r"(?:(?:MR|MRS|MS|M|MME|Mme|LA|SR|SRA|ON|HERR|FRAU|DE HEER|MEVROUW)\b\.? ?)*(?P<name>\D{3,80})"
)
# As in "rapporteur" and "Member of the Commission", unlike the form of address "Commissioner".
_PLAIN_ROLE_PATTERN = re.compile(r"[a-z][^,]{0,60}|(?:[^\s,]+ ){2,5}[^\s,]+")
_MAX_NAME_WORDS = 8


class SpeechOpening(NamedTuple):
    """The first paragraph of a speech: its speaker line and `text`. `names` is empty for the chair."""

    label: str
    names: tuple[str, ...]
    group: str | None
    heading: str | None
    text: str


def parse_speech_opening(paragraph: str, *, is_expected: bool) -> SpeechOpening | None:
    """Parse a `paragraph` that starts like "Ann Lee (PPE). –", "Ann Lee, rapporteur. –" or "President. –".

    Unless a speaker `is_expected`, a label needs more evidence, since a sentence such as "Thank you, Commissioner."
    has the same form.
    """
    if not (end := _LABEL_END_PATTERN.search(paragraph, 0, _MAX_LABEL_LENGTH)):
        return None
    label, text = paragraph[: end.start()].strip(" ,"), paragraph[end.end() :]
    # The heading of a question may name another member and their group.
    groups = [
        match
        for match in _GROUP_PATTERN.finditer(label)
        if find_group(match[1]) and all(map(_is_name, _split_names(label[: match.end()])))
    ]
    name_end = groups[-1].end() if groups else len(re.split(r",|\((?![^()]*\) \w)", label)[0])
    # In "Ann Lee, Bo Smith and Jan Muster, in writing", only a conjunction shows that the second part is a name.
    if not groups and (authors := label.rpartition(", ")[0]) and re.search(" (?:and|et|und) ", authors):
        name_end = len(authors) if all(map(_is_name, _split_names(authors))) else name_end
    label, heading = label[:name_end].strip(), label[name_end:].strip(" ,") or None
    if proceedings.is_chair(label) and (end["dash"] or not heading) and label[:1].isupper():
        return SpeechOpening(label, (), None, heading, text)
    names = _split_names(label)
    captions = proceedings.extract_captions(heading, ())
    has_role = proceedings.classify_role(captions, is_member=False, has_heading=False) != "unknown"
    is_plain_role = has_role and bool(_PLAIN_ROLE_PATTERN.fullmatch(heading or ""))
    has_dash, is_full_name = bool(end["dash"] or (end["bare_dash"] and has_role)), " " in names[0]
    # Each of these is weak evidence: a full name, a role, a dash, a language marker, and `is_expected`.
    evidence = (is_full_name, has_role, has_dash, text.startswith("("), is_expected)
    is_label = (has_dash or is_plain_role or (has_role and is_expected)) and sum(evidence) >= 2
    if not (groups or is_label) or not all(map(_is_name, names)):
        return None
    group = groups[0][1] if groups else None
    return SpeechOpening(label, tuple(map(recase_uppercase_name, names)), group, heading, text)


def parse_chair_heading(line: str) -> str | None:
    """Return the name in a `line` such as "IN THE CHAIR: ANN LEE", which the chair's title may follow."""
    if not (match := _CHAIR_HEADING_PATTERN.fullmatch(line)) or not (match["prefix"] or "A").isupper():
        return None
    words = match["name"].split()
    uppercase_indexes = [index for index, word in enumerate(words) if word.replace("ß", "")[-3:].isupper()]
    name = " ".join(words[: uppercase_indexes[-1] + 1]) if uppercase_indexes else ""
    is_heading = name and _is_name(name) and len(words) - uppercase_indexes[-1] <= 4 and line[-1].isalpha()
    return recase_uppercase_name(name) if is_heading else None


def _split_names(authors: str) -> list[str]:
    authors = _GROUP_PATTERN.sub("", authors)
    *names, last_name = _AUTHOR_SEPARATOR_PATTERN.split(authors)
    # Older reports print family names, and distinguish namesakes as in "Lee, Ann".
    if len(names) == 1 and authors == f"{names[0]}, {last_name}" and " " not in names[0]:
        return [authors]
    match = _FULL_NAME_SEPARATOR_PATTERN.fullmatch(last_name)
    return [*names, *(match.groups() if match else [last_name])]


def _is_name(name: str) -> bool:
    *words, last_word = name.split() or [""]
    is_capitalised = all(word[0].isupper() or _PARTICLE_PATTERN.fullmatch(word) for word in words)
    return (
        is_capitalised
        and len(words) < _MAX_NAME_WORDS
        and last_word != last_word.lower()
        and not re.search(r"[\d:!?(]", name)
    )
