"""The regular expressions of the linking rules, compiled from the grammar of each language."""

import re
from functools import cache

from ner.languages.language import Language, join_patterns

NEXT_WORD_PATTERN = re.compile(r" (\w+)")


class LinkPatterns:
    """The patterns of `language`. One that ends in `\\Z` is searched for in the text before a mention."""

    def __init__(self, language: Language) -> None:
        context, titles = language.context, language.titles
        self.leading_article = re.compile(f"^{context.article}")

        # People.
        person, member, office = context.person_title, context.member_title, context.office_title
        self.person_title = re.compile(rf"\b{person}\.?\s\Z", re.IGNORECASE)
        self.member_title = re.compile(rf"\b(?:{person}|{member}),?\.? \Z", re.IGNORECASE)
        self.office_title = re.compile(rf"\b{office} \Z", re.IGNORECASE)
        self.colleague_title = re.compile(rf"\b{member},?\.? (?:{person}\.? )?\Z", re.IGNORECASE)
        # Matches "the Prime Minister of Italy, Mr Prodi", but not "Mr President, Mr Prodi".
        modifier = rf"\b(?!{person}\b|{join_patterns(language.words.titles)}\b)\w+"
        self.apposition = re.compile(rf"{modifier} {office}(?: \w+){{0,4}}, (?:{person}\.? )?\Z", re.IGNORECASE)
        self.leading_title = re.compile(rf"(?:{person}|{office}|madame)\.? ", re.IGNORECASE)
        self.member_suffix = re.compile(context.after_member)

        # Institutions, locations and languages.
        optional_article = f"(?:{context.article})?"
        self.house = re.compile(context.house)
        self.house_phrase = re.compile(rf"\b{context.house_determiner} {context.house}\Z")
        self.other_house_suffix = re.compile(context.other_house)
        self.generic_institution = re.compile(context.generic_body, re.IGNORECASE)
        self.genitive_connector = re.compile(context.of_place + optional_article)
        self.name_connector = re.compile(rf" {join_patterns(sorted(language.words.dangling))} {optional_article}")
        self.locative_phrase = re.compile(rf"\b{context.in_place}\Z", re.IGNORECASE)
        self.agreement_prefix = re.compile(rf"\b{context.agreed_before} \Z", re.IGNORECASE)
        self.agreement_suffix = re.compile(context.agreed_there, re.IGNORECASE)
        self.attributive = re.compile(language.derivation.attributive)
        self.language_prefix = re.compile(rf"\b{context.before_language}[ -]\Z", re.IGNORECASE)
        self.spoken_language_prefix = re.compile(rf"\b{context.before_spoken_language} \Z")
        self.language_suffix = re.compile(rf"[ -]?{context.after_language}", re.IGNORECASE)
        negations, prefixes = language.derivation.negations, language.derivation.prefixes
        self.negation = re.compile(rf"\b{join_patterns(sorted(negations))}-\Z", re.IGNORECASE)
        self.closed_negation = re.compile(join_patterns(sorted(negations & prefixes)), re.IGNORECASE)

        # Long titles of acts.
        self.subject_connector = re.compile(rf" {titles.link}(?: |(?<=['’]))")
        self.uncountable_noun = re.compile(titles.uncountable)
        self.determiner = re.compile(rf"{titles.countable}\Z")
        self.non_subject = re.compile(titles.no_subject)
        self.subject_terminator = re.compile(titles.after)
        self.function_word = re.compile(titles.loose)
        self.adjunct = re.compile(f" {titles.aside}")


get_patterns = cache(LinkPatterns)
