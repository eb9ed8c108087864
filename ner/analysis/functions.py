"""The SQL functions that users call, assembled from the .sql templates. docs/sql.md documents them."""

from functools import partial
from typing import NamedTuple

from ner.analysis import inference
from ner.analysis.argument_checks import build_argument_parsing_sql, build_check_sql
from ner.analysis.dialects import DUCKDB, Dialect, Macros
from ner.analysis.dimensions import DIMENSION_LIST, FILTERS, SPEECH_ATTRIBUTES, build_cells_sql, build_named_cell
from ner.analysis.sql_text import build_case_expression, render_sql
from ner.languages import load_word_factors


class Parameter(NamedTuple):
    # Only Spark declares the type. A VARIANT is a string or a list of strings.
    type: str = "STRING"
    default: str | None = "NULL"


class TableFunction(NamedTuple):
    name: str
    parameters: dict[str, Parameter]
    body: str

    def build_query(self, **arguments: str) -> str:
        """Return a query that calls the function with the caller's parameters, or with their SQL in `arguments`."""
        return f"SELECT * FROM {self.name}({', '.join(arguments.get(key, key) for key in self.parameters)})"


CONTEXT_CHARACTER_COUNT = 80
_WORD_FACTORS = {code: str(factor) for code, factor in load_word_factors().items()}
SCALAR_MACROS: Macros = {
    "word_factor": (["code"], f"CAST({build_case_expression('code', _WORD_FACTORS, '1')} AS DOUBLE)"),
    # A small rate keeps three significant digits, so that it is not rounded to zero.
    "per_10000": (
        ["fraction DOUBLE"],
        "CASE WHEN fraction >= 1e-4 THEN round(1e4 * fraction, 2) WHEN fraction >= 1e-6 THEN round(1e4 * fraction, 4) "
        "ELSE round(1e4 * fraction, 6) END",
    ),
    "_round_estimate": (["estimate DOUBLE"], "round(estimate, 4)"),
    **inference.DISTRIBUTION_MACROS,
}
_WORD_PARAMETERS = {"target": Parameter("VARIANT", None)}
_RELATED_PARAMETER = {"related": Parameter("BOOLEAN", "true")}
_ENTITY_PARAMETERS = _WORD_PARAMETERS | _RELATED_PARAMETER
_FILTER_PARAMETERS = dict.fromkeys([*FILTERS, "pools"], Parameter())
_CELL_PARAMETERS = {"per": Parameter(default="'year'"), "across": Parameter("VARIANT", "'all'")} | _FILTER_PARAMETERS
_ACROSS_PARAMETER = {"across": Parameter("VARIANT", None)}
_DISTINCTIVE_PARAMETERS = _ACROSS_PARAMETER | {"focus": Parameter()} | _FILTER_PARAMETERS | _RELATED_PARAMETER
_PAIR_PARAMETERS = _ACROSS_PARAMETER | dict.fromkeys(["cell", "baseline"], Parameter(default=None))
_WHOLE_PERIOD_PARAMETERS = {"per": Parameter(default="'all'")} | _FILTER_PARAMETERS
_COMPARISON_PARAMETERS = _WORD_PARAMETERS | _PAIR_PARAMETERS | _RELATED_PARAMETER | _WHOLE_PERIOD_PARAMETERS
# In DuckDB a parameter hides a column of its name, so the templates call the column of cells `cell_name`.
_PAIR_PLACEHOLDERS = {
    "compared_cell": "CAST(cell AS STRING)",
    "is_baseline": "cell_name = CAST(baseline AS STRING)",
    "is_compared": "cell_name IN (CAST(cell AS STRING), CAST(baseline AS STRING))",
}
# The named members replace the speakers as clusters.
_NAMING_OBSERVATIONS = """SELECT 'members' AS target_name, period, {compared_cell} AS cell_name,
        {is_baseline} AS is_baseline,
        day, person_id AS speaker_cluster, CAST(hit_count AS DOUBLE) AS total, words AS weight
    FROM selected_speeches WHERE period IS NOT NULL AND {is_compared}""".format_map(_PAIR_PLACEHOLDERS)
# A dominant speaker is expected if `spoken_by` or `across` selects by speaker.
_IS_BY_SPEAKER = "(spoken_by IS NOT NULL OR rlike(array_join(as_list(across), ','), '(^|,) *speaker *(,|$)'))"
_CELL_PARTS = """left(cell_name, separator_offset) AS first_cell,
    if(length(cell_name) > separator_offset, substring(cell_name, separator_offset + 4), NULL) AS second_cell"""
_WORD_CELLS = f"""SELECT * EXCEPT (is_used), is_used AND (
        languages IS NOT NULL OR array_contains({DIMENSION_LIST}, 'language')
        OR word_language IS NULL OR language = word_language
    ) AS is_used FROM ({{cells}}) cells CROSS JOIN word_languages"""
_TARGET_NAMES = """SELECT DISTINCT target_name
    FROM (SELECT explode(target_list) AS target_name FROM (SELECT as_list(target) AS target_list) lists) items"""

# The translation of a word pattern, such as `cease* | armistice`, to regular expressions.
_LETTER_PATTERN, _DELIMITER_PATTERN = r"[\p{L}\p{M}\p{N}]", r"[^\p{L}\p{M}\p{N}]"
_SPACE_OR_HYPHEN = r"[\t\p{Z}\p{Pd}]+"
# The order matters: no replacement may contain a later key. All other characters match literally.
_WILDCARD_PATTERNS = {"|": "|", "?": _LETTER_PATTERN, "*": f"{_LETTER_PATTERN}*", "''": "[''’]", " ": _SPACE_OR_HYPHEN}
_EMPTY_ALTERNATIVE_PATTERN = r"(^|\|)[^\p{L}\p{N}|]*(\||$)"
# A literal that every match contains. RE2 scans several times faster for one whose letters have only ASCII case
# variants, which excludes k and s.
_REQUIRED_LITERAL = "if(contains(word, '|'), '', regexp_extract(word, '[a-jl-rt-zA-JL-RT-Z]{3,}', 0))"
_INVALID_WORD_MESSAGE = """'Invalid pattern "' || word || '". Expected a word or a phrase. '
    || '* matches any letters, ? matches one letter, and | separates alternatives.'"""

_FIND_KEYS = TableFunction("_find_keys", _ENTITY_PARAMETERS, render_sql("targets", names=_TARGET_NAMES))
_SELECT_SPEECHES = TableFunction("_select_speeches", _CELL_PARAMETERS, build_cells_sql())
_PARSE_ARGUMENTS = TableFunction("_parse_arguments", _CELL_PARAMETERS, build_argument_parsing_sql())
# The functions that the public ones call, with their result columns in Spark.
INTERNAL_FUNCTIONS = [
    (_FIND_KEYS, "target_name STRING, entity_key STRING"),
    (_PARSE_ARGUMENTS, "first_dimension STRING, second_dimension STRING, argument_error STRING"),
    (
        _SELECT_SPEECHES,
        "speech_id STRING, day STRING, speaker_id STRING, word_count DOUBLE, is_used BOOLEAN, period STRING, "
        "first_cell STRING, second_cell STRING, cell_name STRING, speaker_cluster STRING, language STRING",
    ),
]


def build_table_functions(dialect: Dialect) -> list[TableFunction]:
    """Return the public table functions for `dialect`. They depend on `INTERNAL_FUNCTIONS`, but not on each other."""
    build_cells = _SELECT_SPEECHES.build_query
    # Spark plans the cells again for each reference to them, so the checks are kept out of them.
    build_check = partial(build_check_sql, _PARSE_ARGUMENTS.build_query())
    target_join = f"JOIN ({_FIND_KEYS.build_query()}) target_keys USING (entity_key)"
    matches = _build_matches_sql(dialect)
    render_template = partial(
        render_sql,
        **inference.build_placeholders(),
        target_names=_TARGET_NAMES,
        target_join=target_join,
        context_length=CONTEXT_CHARACTER_COUNT,
        speech_attributes=SPEECH_ATTRIBUTES,
        is_by_speaker=_IS_BY_SPEAKER,
        cell_parts=_CELL_PARTS,
        cells=build_cells(),
        argument_check=build_check(),
        hits=f"SELECT target_name, speech_id, stance, stance_label FROM keyed_mentions {target_join}",
    )
    word_rates = render_template(
        "rates",
        leading_ctes=f"word_matches AS ({matches}), word_languages AS ({render_template('word_language')}), ",
        cells=_WORD_CELLS.format(cells=build_cells()),
        hits="SELECT * FROM word_matches",
    )
    render_comparison = partial(
        render_template, argument_check=build_check(should_require_pair=True), **_PAIR_PLACEHOLDERS
    )
    rate_comparison = render_comparison("compare_rates", observations=render_comparison("compared_words"))
    members = render_template("named_members", cells=build_cells(across="'all'"), named_cell=build_named_cell())
    naming_comparison = render_comparison("compare_rates", cells=members, observations=_NAMING_OBSERVATIONS)
    stance_comparison = render_comparison("compare_stance", stance=render_comparison("stance"))
    cell_stance = render_template("stance", compared_cell="cell_name", is_baseline="false", is_compared="true")
    dated_cells = render_template("checked_cells", argument_check=build_check(should_allow_undated=True))
    speech_cells = f"SELECT * EXCEPT (cell_name, speaker_cluster), cell_name AS cell FROM ({dated_cells}) cells"
    all_periods_cells = render_template(
        "checked_cells",
        cells=build_cells(per="'all'"),
        argument_check=build_check_sql(
            _PARSE_ARGUMENTS.build_query(per="'all'"), per="'all'", should_require_group=True
        ),
    )
    rate_parameters = _ENTITY_PARAMETERS | _CELL_PARAMETERS
    return [
        TableFunction("speech_cells", _CELL_PARAMETERS, speech_cells),
        TableFunction("mentions_of", _ENTITY_PARAMETERS, render_template("mentions")),
        TableFunction("uses_of", _WORD_PARAMETERS, render_template("uses", matches=matches)),
        TableFunction("rates", rate_parameters, render_template("rates", leading_ctes="")),
        TableFunction("word_rates", _WORD_PARAMETERS | _CELL_PARAMETERS, word_rates),
        TableFunction("speech_counts", _ENTITY_PARAMETERS, render_template("counts")),
        TableFunction("word_counts", _WORD_PARAMETERS, render_template("counts", hits=matches)),
        TableFunction("distinctive", _DISTINCTIVE_PARAMETERS, render_template("distinctive", cells=all_periods_cells)),
        TableFunction("compare_rates", _COMPARISON_PARAMETERS, rate_comparison),
        TableFunction("compare_naming", _PAIR_PARAMETERS | _WHOLE_PERIOD_PARAMETERS, naming_comparison),
        TableFunction("estimate_stance", rate_parameters, render_template("estimate_stance", stance=cell_stance)),
        TableFunction("compare_stance", _COMPARISON_PARAMETERS, stance_comparison),
    ]


def build_word_match_sql(dialect: Dialect, word_join: str = "") -> str:
    """Return SQL for the matches of `word`, which is a macro parameter or a column from the clause `word_join`."""
    word = rf"regexp_replace_all(replace(word, '’', ''''), '(?:{_SPACE_OR_HYPHEN}|[\s\\])+', ' ')"
    word = rf"trim(regexp_replace_all({word}, ' ?\| ?', '|'))"
    for wildcard, replacement in _WILDCARD_PATTERNS.items():
        word = rf"replace({word}, '{wildcard}', '\E{replacement}\Q')"
    pattern = rf"(?:\Q' || {word} || '\E)"
    return render_sql(
        "matches",
        word_join=word_join,
        word_column=", word" if word_join else "",
        word_check=f"if(rlike(word, '{_EMPTY_ALTERNATIVE_PATTERN}'), raise_error({_INVALID_WORD_MESSAGE}), true)",
        match_pattern=f"'{dialect.ignore_case_flags}{pattern}{_DELIMITER_PATTERN}'",
        run_pattern=f"'{dialect.ignore_case_flags}{_DELIMITER_PATTERN}(?:{pattern}{_DELIMITER_PATTERN})+'",
        literal_pattern=f"'{dialect.ignore_case_flags}' || {_REQUIRED_LITERAL}",
        prefilter_pattern=f"'{dialect.ignore_case_flags}{pattern}'",
    )


def _build_matches_sql(dialect: Dialect) -> str:
    if dialect is DUCKDB:
        # DuckDB compiles a non-constant pattern once per row, so each word gets a separate subquery.
        subquery = "'FROM _matches_of(''' || replace(word, '''', '''''') || ''')'"
        subqueries = f"list_transform(list_distinct(as_list(target)), lambda word: {subquery})"
        return f"SELECT * FROM query(array_to_string({subqueries}, ' UNION ALL '))"
    word_join = f"CROSS JOIN (SELECT target_name AS word FROM ({_TARGET_NAMES}) target_names) words"
    return build_word_match_sql(dialect, word_join)
