"""A request from the page, and its translation to SQL. Request values enter SQL only as quoted literals."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ner.analysis.dimensions import FILTERS
from ner.analysis.sql_text import format_string_or_list, quote_literal
from ner.errors import PlenaryError

QueryParameters = tuple[tuple[str, str], ...]

_WORD_TARGET_PATTERN = re.compile(r"word(?:@(?P<language>[a-z]{2,3}))?:(?P<pattern>.*)", re.DOTALL)
_MAX_INTEGER_DIGITS = 9


@dataclass(frozen=True)
class ViewRequest:
    # Entity keys, and word patterns as `word:PATTERN`. `word@en:PATTERN` is counted only in English speeches.
    targets: Sequence[str] = ()
    # The filters of `rates` and the view's options, by their names in the query string.
    parameters: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_query_parameters(cls, pairs: QueryParameters) -> ViewRequest:
        """Parse the name and value `pairs` of a query string."""
        targets = [value for name, value in pairs if name == "target"]
        return cls(targets, {name: value for name, value in pairs if name != "target"})

    @property
    def entities(self) -> list[str]:
        return [target for target in self.targets if not _WORD_TARGET_PATTERN.fullmatch(target)]

    @property
    def words(self) -> list[str]:
        return [match["pattern"] for match in map(_WORD_TARGET_PATTERN.fullmatch, self.targets) if match]

    @property
    def is_related(self) -> bool:
        return self.parameters.get("related") != "0"

    @property
    def related_arguments(self) -> list[str]:
        return [] if self.is_related else ["related => false"]

    @property
    def entity_arguments(self) -> str:
        return ", ".join([format_string_or_list(self.entities), *self.related_arguments])

    def split_words(self) -> Iterator[ViewRequest]:
        """Yield a request for each word target, filtered by the word's language unless `languages` is given."""
        for match in filter(None, map(_WORD_TARGET_PATTERN.fullmatch, self.targets)):
            languages = self.parameters.get("languages") or match["language"] or ""
            yield ViewRequest([match[0]], {**self.parameters, "languages": languages})

    def resolve_option[Sql](self, name: str, options: Mapping[str, Sql]) -> Sql:
        """Return the value in `options` that the parameter `name` selects. The first option is the default."""
        key = self.parameters.get(name) or next(iter(options))
        if key not in options:
            raise PlenaryError(f'Invalid value "{key}". {name} takes: {", ".join(options)}')
        return options[key]

    def parse_integer(self, name: str, default: int = 0) -> int:
        value = self.parameters.get(name) or str(default)
        if not value.isdecimal() or len(value) > _MAX_INTEGER_DIGITS:
            raise PlenaryError(
                f'Invalid value "{value}". {name} takes an integer of 1 to {_MAX_INTEGER_DIGITS} digits.'
            )
        return int(value)

    def quote_parameter(self, name: str, default: str = "") -> str:
        return quote_literal(self.parameters.get(name) or default)

    def build_function_call(self, function: str, *arguments: str, options: Sequence[str] = ("per", "across")) -> str:
        """Return a call of `function` with `arguments`, the request's filters, and its parameters in `options`."""
        names = filter(self.parameters.get, (*options, *FILTERS, "pools"))
        named_arguments = (f"{name} => {self.quote_parameter(name)}" for name in names)
        return f"{function}({', '.join([*arguments, *named_arguments])})"

    def build_speech_conditions(self) -> list[str]:
        """Return at most one condition, for the speeches that pass the filters and are in the requested cell."""
        names = [name for name in ("period", "cell") if name in self.parameters]
        clauses = "".join(f" AND {name} = {self.quote_parameter(name)}" for name in names)
        if "outside" in self.parameters:
            # A speech can be in several cells, such as committees, and is outside only if none of them matches.
            clauses += f" GROUP BY speech_id HAVING bool_and(cell <> {self.quote_parameter('outside')})"
        if not clauses and not any(map(self.parameters.get, FILTERS)):
            return []
        return [
            f"speech_id IN (SELECT speech_id FROM {self.build_function_call('speech_cells')} WHERE is_used{clauses})"
        ]
