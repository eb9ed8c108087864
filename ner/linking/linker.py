"""The ordered passes that link the mentions of a text. An unresolved mention gets a normalised name and no id."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from ner.dictionary.bundled import CORE_TYPES
from ner.linking import (
    act_names,
    act_titles,
    agreements,
    alias_linker,
    common_words,
    context_rules,
    coordination,
    missed_names,
    national,
    nested_names,
    person_linker,
    seats,
    senses,
    tagger_errors,
)
from ner.linking.context import LinkContext
from ner.records import Mention

# Returns the new mentions of a text, in order, and does not mutate its arguments.
PassFunction = Callable[[list[Mention], LinkContext], list[Mention]]
# Returns the new mention, or None to drop it.
MentionRule = Callable[[Mention, LinkContext], Mention | None]
# The value of `mentions.linked_by`, by the start offset of the mention.
Provenance = dict[int, str | None]


class LinkPass(NamedTuple):
    """A linking step. `name` is stored in `mentions.linked_by` for each id that `update_mentions` sets."""

    name: str
    update_mentions: PassFunction
    needs_bundled_aliases: bool = False


def _map_rule(rule: MentionRule, *types: str) -> PassFunction:
    """Return a picklable pass function that applies `rule` to each mention of one of `types`, or of any type."""
    return partial(_apply_rule, rule, types)


def _apply_rule(
    rule: MentionRule, types: Sequence[str], mentions: list[Mention], context: LinkContext
) -> list[Mention]:
    return [
        result
        for mention in mentions
        if (result := rule(mention, context) if not types or mention.type in types else mention)
    ]


# After changing a pass, increment `_LINKING_VERSION` in annotation/config.py and update docs/linking.md.
LINK_PASSES = (
    LinkPass("adjacent_mentions", context_rules.merge_adjacent_mentions, needs_bundled_aliases=True),
    LinkPass("cabinet_numeral", _map_rule(tagger_errors.strip_cabinet_numeral, "PER")),
    LinkPass("titled_person", _map_rule(tagger_errors.retype_titled_person, "MISC"), needs_bundled_aliases=True),
    LinkPass("registry", _map_rule(alias_linker.refine_from_registry)),
    LinkPass("alias", _map_rule(alias_linker.link_alias)),
    LinkPass("coordination", coordination.link_coordinated_names, needs_bundled_aliases=True),
    LinkPass("derived_word", _map_rule(nested_names.link_derived_word, *CORE_TYPES), needs_bundled_aliases=True),
    LinkPass("union_body", nested_names.merge_union_bodies, needs_bundled_aliases=True),
    LinkPass("common_word", _map_rule(tagger_errors.drop_common_word, *CORE_TYPES), needs_bundled_aliases=True),
    LinkPass("person_compound", tagger_errors.extract_people, needs_bundled_aliases=True),
    LinkPass("full_name", person_linker.link_full_names),
    LinkPass("partial_name", person_linker.link_partial_names),
    LinkPass("person_alias", _map_rule(alias_linker.link_person_alias, "PER"), needs_bundled_aliases=True),
    LinkPass("common_person_word", _map_rule(tagger_errors.drop_common_word, "PER"), needs_bundled_aliases=True),
    LinkPass("missed_name", missed_names.find_missed_names, needs_bundled_aliases=True),
    LinkPass("seat_form", senses.link_seat_forms, needs_bundled_aliases=True),
    LinkPass("context", context_rules.apply_context_rules, needs_bundled_aliases=True),
    LinkPass("national_alias", national.find_national_aliases, needs_bundled_aliases=True),
    LinkPass("national_body", national.link_national_bodies, needs_bundled_aliases=True),
    LinkPass("sense", _map_rule(senses.select_sense), needs_bundled_aliases=True),
    LinkPass("group_date", _map_rule(context_rules.resolve_group_by_date, "ORG"), needs_bundled_aliases=True),
    LinkPass("agreement_partner", agreements.extract_agreement_partners, needs_bundled_aliases=True),
    LinkPass("act_name", act_names.link_act_names, needs_bundled_aliases=True),
    LinkPass("act_subtype", _map_rule(act_names.assign_act_subtype, "MISC"), needs_bundled_aliases=True),
    LinkPass("act_title", act_titles.link_act_titles, needs_bundled_aliases=True),
    LinkPass("abbreviation", alias_linker.link_abbreviations),
    LinkPass("nested_name", nested_names.extract_nested_names, needs_bundled_aliases=True),
    LinkPass("word_statistics", common_words.drop_common_words, needs_bundled_aliases=True),
    LinkPass("national_procedure", national.drop_procedural_mentions),
    LinkPass("correction", alias_linker.apply_corrections),
    LinkPass("member_subtype", _map_rule(seats.update_member_subtype, "PER")),
)


def link_mentions(
    mentions_per_text: Sequence[list[Mention]], contexts: Sequence[LinkContext], passes: Sequence[LinkPass]
) -> Iterator[tuple[list[Mention], Provenance]]:
    """Run `passes` on the mentions of each of `contexts`. Yield the result, and the pass that set each id."""
    states = list(map(_TextLinks, mentions_per_text))
    # With the passes in the outer loop, the code and data of one pass stay in the CPU cache.
    for name, update_mentions, needs_bundled_aliases in passes:
        for state, context in zip(states, contexts, strict=True):
            if context.has_bundled_aliases or not needs_bundled_aliases:
                mentions = update_mentions(state.mentions, context)
                if mentions != state.mentions:
                    state.replace_mentions(mentions, name)
    return ((state.mentions, state.provenance) for state in states)


class _TextLinks:
    """The current `mentions` of a text, and their `provenance`."""

    def __init__(self, mentions: list[Mention]) -> None:
        self.mentions = mentions
        self._ids = {mention.start: mention.entity_id for mention in mentions}
        self.provenance: Provenance = {
            mention.start: "citation" if mention.found_by == "citation" else "dictionary"
            for mention in mentions
            if mention.entity_id
        }

    def replace_mentions(self, mentions: list[Mention], pass_name: str) -> None:
        # The identity check skips the many mentions that a pass returns unchanged.
        for mention, previous_mention in zip_longest(mentions, self.mentions):
            if mention is not previous_mention and mention and mention.entity_id != self._ids.get(mention.start):
                self._ids[mention.start] = mention.entity_id
                self.provenance[mention.start] = pass_name if mention.entity_id else None
        self.mentions = mentions
