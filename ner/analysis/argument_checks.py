"""The SQL that validates the arguments of the SQL functions, and its error messages."""

from ner.analysis.dimensions import (
    ACROSS_VALUES,
    DIMENSION_COLUMNS,
    ITEM_NAME,
    ITEM_VALUES,
    PERIODS,
    POOLED_DIMENSIONS,
    UNKNOWN_GROUP,
    filter_items,
    normalize_list,
)
from ner.analysis.sql_text import build_case_expression, render_sql

_ENUM_FILTER_VALUES = {
    "debates": "debate, explanation_of_vote, question_time, one_minute, procedure",
    "delivered": "oral, written, unknown",
    "texts": "original, translated, machine, unmarked",
    "sources": "verbatim-report, open-data, talk-of-europe, europarl, eupdcorp, parlamint, own, recording",
    "roles": "chair, member, rapporteur, group_speaker, commission, council, guest, unknown",
}
# The filters whose valid values depend on the warehouse.
_OPEN_FILTER_DIMENSIONS = {
    "groups": "group",
    "countries": "country",
    "genders": "gender",
    "committees": "committee",
    "policy_areas": "policy_area",
    "procedures": "procedure",
}
_DATE_PATTERN = "^[0-9]{4}(-(0[1-9]|1[0-2])(-[0-3][0-9])?)?$"
_ITEM_PATTERN = "^[^=]*[^= ][^=]*=.*[^ ]"
_MAX_LISTED_LENGTH = 400

MISSING_VALUES_PREFIX = "No selected speech has a value for "
_MEMBER_HINT = (
    "Members of the European Parliament get it from the bundled list in `plenary run`. For other speakers, add a "
    "column `{}` to your table of speeches. The chair, the Commission, the Council and guests have none."
)
_USER_COLUMN_HINT = "'Populate that column of your table of speeches or members, and run `plenary run` again.'"
# How to supply the values of a dimension. The hints contain no apostrophe, since the engines escape it differently.
_MISSING_VALUE_HINTS = {
    **{dimension: _MEMBER_HINT.format(dimension) for dimension in ("group", "country", "party", "gender")},
    "committee": "Run `plenary update`, which fetches the committees, or pass `plenary run` a list that has them.",
    "policy_area": "`plenary run` gives each debate a policy area, unless it is a procedural item.",
    "procedure": "Only the verbatim reports link a debate to its procedure. Add them with `plenary update`.",
    "term": "Only speeches dated within a term of the European Parliament have a term. Select another period.",
} | dict.fromkeys(
    ("year", "quarter", "month", "day"),
    "Add a column `date` with full dates to your table of speeches, and run `plenary run` again. "
    "The period `all` requires no dates.",
)


def build_argument_parsing_sql() -> str:
    """Return SQL for one row with the dimensions in `across`, and the message for the first invalid argument."""
    return f"""SELECT first_dimension, second_dimension,
        CASE {_join_checks(_build_argument_checks())} END AS argument_error
    FROM (SELECT *, concat(headers, attribute_headers) AS all_headers, {DIMENSION_COLUMNS} FROM _known_values) known"""


def build_check_sql(
    parsed_arguments: str,
    *,
    per: str = "per",
    should_allow_undated: bool = False,
    should_require_group: bool = False,
    should_require_pair: bool = False,
) -> str:
    """Return SQL that raises for an invalid argument, or for a dimension without values in `selected_speeches`.

    `parsed_arguments` is a query with the result of `build_argument_parsing_sql`.
    `should_allow_undated` exempts the default period. `should_require_group` treats an unknown group as no value.
    `should_require_pair` also checks the arguments `cell` and `baseline`.
    """
    hints = {dimension: f"'{hint}'" for dimension, hint in _MISSING_VALUE_HINTS.items()}
    messages_by_condition = {
        "argument_error IS NULL": "argument_error",
        "missing_dimension IS NULL": f"""'{MISSING_VALUES_PREFIX}"' || missing_dimension || '". ' || """
        + build_case_expression("missing_dimension", hints, _USER_COLUMN_HINT),
        "missing_column IS NULL": f"'{MISSING_VALUES_PREFIX}per and all dimensions of across combined. "
        "Group by one of them per query.'",
        "attributes IS NULL OR selected_count > 0": _describe_invalid_value(
            "attributes", "'No selected speech has these attributes. Values are case-sensitive.'"
        ),
    }
    if should_require_pair:
        messages_by_condition |= _build_pair_checks()
    return render_sql(
        "argument_check",
        parsed_arguments=parsed_arguments,
        checks=_join_checks(messages_by_condition),
        per=per,
        period=f"if({per} = 'year', '', period)" if should_allow_undated else "period",
        first_cell=f"nullif(first_cell, {UNKNOWN_GROUP})" if should_require_group else "first_cell",
    )


def _build_pair_checks() -> dict[str, str]:
    """Return the checks that `cell` and `baseline` are different elements of the column `valid_cells`."""
    cell_list = _truncate_list("array_join(array_sort(array_distinct(valid_cells)), ', ')")
    message = f"coalesce('takes: ' || nullif({cell_list}, ''), 'matches nothing, since the filters select no speech.')"
    return {
        f"coalesce(array_contains(valid_cells, CAST({name} AS STRING)), false)": _describe_invalid_value(
            f"coalesce(CAST({name} AS STRING), '')", f"'{name} ' || {message}"
        )
        for name in ("cell", "baseline")
    } | {"CAST(cell AS STRING) <> CAST(baseline AS STRING)": "'cell and baseline must differ.'"}


def _join_checks(messages_by_condition: dict[str, str]) -> str:
    """Return the branches of a CASE expression that gives the message of the first violated condition."""
    return " ".join(f"WHEN NOT ({condition}) THEN {text}" for condition, text in messages_by_condition.items())


def _build_argument_checks() -> dict[str, str]:
    """Map the SQL condition for each valid argument to the SQL expression of its error message."""
    is_first_valid, is_second_valid = (
        f"({name} IN {tuple(ACROSS_VALUES)} OR {_build_header_test(name)})"
        for name in ("first_dimension", "second_dimension")
    )
    checks: dict[str, str] = {}

    def add_check(value: str, condition: str, message: str) -> None:
        checks[condition] = _describe_invalid_value(value, message)

    add_check("per", f"per IN {tuple(PERIODS)}", f"'per takes: {', '.join(PERIODS)}'")
    add_check(
        "array_join(dimensions, ', ')",
        f"size(dimensions) <= 2 AND {is_first_valid} AND (second_dimension IS NULL OR {is_second_valid})",
        f"'across takes one or two of: {', '.join(ACROSS_VALUES)}, or a header in other_columns or speaker_attributes'",
    )
    for name, values in _ENUM_FILTER_VALUES.items():
        add_check(name, _build_list_match(name, values.replace(", ", "|")), f"'{name} takes: {values}'")
    language_message = "'languages takes: lower-case codes, such as de, fr'"
    add_check("languages", _build_list_match("languages", "[a-z]{2,3}"), language_message)
    for name, dimension in _OPEN_FILTER_DIMENSIONS.items():
        hint = f"'No speech has a known {dimension}. {_MISSING_VALUE_HINTS[dimension]}'"
        message = f"coalesce('{name} takes: ' || nullif({_truncate_list(f'valid_{name}')}, ''), {hint})"
        add_check(name, f"{name} IS NULL OR {_build_subset_test(name, f'valid_{name}')}", message)
    is_speaker_valid = f"spoken_by IS NULL OR {_build_subset_test('spoken_by', 'valid_speakers')}"
    add_check("spoken_by", is_speaker_valid, "'spoken_by takes the names or ids in speaker_labels'")
    for name in ("since", "until"):
        date_message = f"'{name} takes a year, a month or a day, as in 2022, 2022-02 or 2022-02-24'"
        text = f"CAST({name} AS STRING)"
        is_valid_date = f"(length({text}) < 10 OR try_cast({text} AS DATE) IS NOT NULL)"
        add_check(name, f"rlike({text}, '{_DATE_PATTERN}') AND {is_valid_date}", date_message)
    add_check(
        "attributes",
        _build_items_test("attributes", _build_header_test(ITEM_NAME)),
        "'attributes takes: header = value, value; header = value. The headers are: ' "
        "|| concat_ws(', ', nullif(array_join(array_sort(array_distinct(all_headers)), ', '), ''))",
    )
    pooled_values = "concat_ws(',', valid_groups, valid_countries, valid_parties, valid_policy_areas)"
    is_pooled = f"(first_dimension IN {POOLED_DIMENSIONS} OR coalesce(second_dimension, '') IN {POOLED_DIMENSIONS})"
    add_check(
        "pools",
        _build_items_test("pools", f"{is_pooled} AND {_build_subset_test(ITEM_VALUES, pooled_values)}"),
        f"'pools takes: label = value, value; label = value. It requires across to be one of: "
        f"{', '.join(POOLED_DIMENSIONS)}, and values of that dimension. The groups are: ' || valid_groups",
    )
    return checks | {
        "has_dates OR since IS NULL AND until IS NULL": "'No speech has a date, which since and until require. "
        "Add a column `date` to your table of speeches.'"
    }


def _describe_invalid_value(value: str, message: str) -> str:
    return f"""'Invalid value "' || CAST({value} AS STRING) || '". ' || {message}"""


def _truncate_list(values: str) -> str:
    return f"left({values}, {_MAX_LISTED_LENGTH}) || if(length({values}) > {_MAX_LISTED_LENGTH}, '...', '')"


def _build_header_test(header: str) -> str:
    return f"coalesce(lower({header}) = 'parliament' OR array_contains(all_headers, lower({header})), false)"


def _build_items_test(argument: str, condition: str) -> str:
    invalid_items = filter_items(argument, f"NOT (rlike(item, '{_ITEM_PATTERN}') AND {condition})")
    return f"{argument} IS NULL OR size({invalid_items}) = 0"


def _build_list_match(argument: str, item_pattern: str) -> str:
    return f"rlike({normalize_list(argument)}, '^,(({item_pattern}),)+$')"


def _build_subset_test(values: str, valid_values: str) -> str:
    subset, superset = normalize_list(values), normalize_list(f"coalesce({valid_values}, '')")
    return f"size(array_except(regexp_split({subset}, ','), regexp_split({superset}, ','))) = 0"
