"""The passes that decide whether the name of a location denotes a government, an agreement or a company."""

import re
from bisect import bisect_left, bisect_right
from functools import cache
from operator import attrgetter

from ner import kb
from ner.kb.senses import GOVERNMENT_SENSE, load_senses
from ner.languages import ENGLISH
from ner.linking.context import LinkContext
from ner.linking.sense_features import compute_sense_score, extract_location_features, index_location_ids
from ner.records import Entity, Mention

_MAX_ENDING_LENGTH = 7
# The log-odds that a sense needs. A doubtful capital stays the city, so that it is not counted for its country.
_MIN_SCORE_BY_SENSE = {GOVERNMENT_SENSE: 0.5}


def link_seat_forms(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Find and link the adjectives and inflected forms of the most frequent seats: "brüsszeli", "Kremlowi"."""
    results = list(mentions)
    for match in _compile_stem_pattern().finditer(f" {context.text}"):
        start, end, word = match.start(), match.end() - 1, match[0][1:]
        first = bisect_right(results, start, key=attrgetter("end"))
        overlaps = results[first : bisect_left(results, end, key=attrgetter("start"))]
        if any(mention.entity_id or mention.type == "PER" or mention.text != word for mention in overlaps):
            continue
        type_ = "MISC" if word.islower() and context.has_case else "LOC"
        mention = overlaps[0] if overlaps else Mention(start, end, word, type_, 1.0, "dictionary")
        entity = load_entity(load_senses().id_by_stem[match[1].lower()])
        results[first : first + len(overlaps)] = [mention.with_entity(entity)]
    return results


def select_sense(mention: Mention, context: LinkContext) -> Mention:
    """Relink "Moscow" in "Moscow demands", "Dublin" in "reform Dublin" and "Amazon" in "Amazon's workers"."""
    if not mention.entity_id or not (location_id := index_location_ids().get(mention.entity_id)):
        return mention
    features = extract_location_features(context.text, mention.start, mention.end, mention.entity_id, context.language)
    entity_id = predict_sense(location_id, features)[1]
    if entity_id == mention.entity_id:
        return mention
    if not entity_id:
        return mention.with_entity(Entity(None, mention.entity_name))
    record = kb.load_entities()[entity_id]
    if context.speech.date and context.speech.date.year not in record.valid_years:
        return mention
    # A metonym keeps its type, as in the annotation guidelines of CoNLL. A homonym gets that of its entity.
    type_ = record.types[0] if entity_id in index_location_ids() else mention.type
    return mention._replace(type=type_).with_entity(record.entity)


def predict_sense(location_id: str, features: list[str]) -> tuple[str, str]:
    """Return the sense of a name of `location_id` with `features`, and the id that it denotes."""
    candidates = [(0.0, "place", location_id)] + [
        (compute_sense_score(sense, features) - _MIN_SCORE_BY_SENSE.get(sense, 0), sense, ids[location_id])
        for sense, ids in load_senses().ids_by_sense.items()
        if location_id in ids
    ]
    return max(candidates)[1:]


@cache
def load_entity(entity_id: str) -> Entity:
    """Return the entity with `entity_id` from the registry, or else from the list of cities."""
    record = kb.load_entities().get(entity_id)
    return record.entity if record else kb.find_place(entity_id.partition(":")[2], ENGLISH) or Entity()


@cache
def _compile_stem_pattern() -> re.Pattern[str]:
    # The leading space and the check of the first letters make the search several times faster than a word boundary.
    stems = sorted(load_senses().id_by_stem, key=len, reverse=True)
    letters = ("".join(sorted({stem[index] for stem in stems})) for index in range(len(stems[-1])))
    lookahead = "".join(f"[{group}{group.upper()}]" for group in letters)
    return re.compile(rf"[ \n(](?={lookahead})((?i:{'|'.join(stems)}))\w{{0,{_MAX_ENDING_LENGTH}}}\b")
