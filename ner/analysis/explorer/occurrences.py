"""The SQL for the mentions, word matches or speeches behind a number."""

from ner.analysis.explorer.request import ViewRequest
from ner.analysis.sql_text import build_where_clause, quote_literal

WORD_PATTERN = r"'[\pL\pM]+'"
# The outermost word on each side is dropped, because it may be truncated.
CONTEXT_WORDS_SQL = f"""regexp_extract_all(lower(left_context), {WORD_PATTERN})[2:]
    || regexp_extract_all(lower(right_context), {WORD_PATTERN})[:-2]"""
# Maps a scope to the offset column of an occurrence `hit`, and the condition that a mention `m` is in its scope.
ENTITY_SCOPES = {"sentence": (", sentence_start", " AND hit.sentence_start = m.sentence_start"), "speech": ("", "")}
WORD_SCOPES = ENTITY_SCOPES | {
    "sentence": (", start_char", " AND hit.start_char >= m.sentence_start AND hit.start_char < m.sentence_end")
}
# Maps the parameter `named` to the column of `person_mentions` that describes the named person.
NAMED_COLUMNS = {"person": "entity_key"} | {name: f"named_{name}" for name in ("group", "country", "party", "gender")}
_STANCE_CONDITIONS = {"any": "stance IS NOT NULL"} | {
    label: f"stance_label = '{label}'" for label in ("negative", "neutral", "positive")
}


def get_key_column(request: ViewRequest) -> str:
    """Return the column of a mention that holds the key of the entity that it counts for."""
    return "counted_key" if request.is_related else "entity_key"


def build_naming_source(request: ViewRequest) -> str:
    """Return a FROM item for the mentions of people, without self-references and, unless it is selected, the chair."""
    column = request.resolve_option("named", NAMED_COLUMNS)
    conditions = ["type = 'PER'", "speaker_id IS DISTINCT FROM entity_key", f"{column} IS NOT NULL"]
    if not request.parameters.get("roles"):
        conditions.append("speaker_role IS DISTINCT FROM 'chair'")
    if column != "entity_key":
        conditions.append("is_named_member")
    if request.entities:
        conditions.append(f"entity_key IN ({', '.join(map(quote_literal, request.entities))})")
    view = "entity_mentions" if column == "entity_key" else "person_mentions"
    return f"(SELECT *, {column} AS named_cell FROM {view}{build_where_clause(conditions)})"


def build_occurrences_source(request: ViewRequest) -> str:
    """Return a FROM item and WHERE clause for the entities or the word in `request`. Without a target, the speeches."""
    if "named" in request.parameters:
        source = build_naming_source(request)
    elif request.entities:
        source = f"mentions_of({request.entity_arguments})"
    elif request.words:
        request = next(request.split_words())
        source = f"uses_of({quote_literal(request.words[0])})"
    else:
        source = "(SELECT *, 0 AS start_char, 0 AS end_char FROM counted_speeches WHERE is_tagged)"
    parameters, conditions = request.parameters, request.build_speech_conditions()
    columns = {"day": "date::text", "debate": "agenda_title", "form": "text", "named_cell": "named_cell"}
    for name, column in columns.items():
        if name in parameters:
            conditions.append(f"coalesce({column}, '') = {request.quote_parameter(name)}")
    if parameters.get("stance") and request.entities:
        conditions.append(request.resolve_option("stance", _STANCE_CONDITIONS))
    if "near" in parameters:
        word = request.quote_parameter("near")
        prefilter = f"contains(lower(left_context || right_context), {word})"
        conditions.append(f"if({prefilter}, list_contains({CONTEXT_WORDS_SQL}, {word}), false)")
    if "with" in parameters:
        key, key_column = request.quote_parameter("with"), get_key_column(request)
        _, scope_condition = request.resolve_option("scope", WORD_SCOPES)
        mentions = f"keyed_mentions m WHERE m.{key_column} = {key} AND m.speech_id = hit.speech_id{scope_condition}"
        conditions += [f"{key_column} IS DISTINCT FROM {key}", f"EXISTS (FROM {mentions})"]
    return f"{source} hit{build_where_clause(conditions)}"


def build_sentences_sql(request: ViewRequest) -> str:
    is_mention = bool(request.entities) or "named" in request.parameters
    text_columns = "text" + ", sentence" * (is_mention or bool(request.words)) + ", entity, stance" * is_mention
    return f"""SELECT date, speaker_name, political_group, country, speaker_role, language, agenda_title,
  {text_columns}, source, uri, speech_id, start_char
FROM {build_occurrences_source(request)}
ORDER BY date, speech_id, start_char"""
