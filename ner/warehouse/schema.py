"""The schemas of the warehouse's tables. docs/tables.md describes the columns."""

import pyarrow as pa

FORMAT_VERSION = 3

_STRING, _INT, _BOOL, _DATE, _FLOAT = pa.string(), pa.int32(), pa.bool_(), pa.date32(), pa.float64()
_STRING_LIST = pa.list_(_STRING)
_TIMESTAMP = pa.timestamp("us", "UTC")

_TIME_RANGE = {"start": _FLOAT, "end": _FLOAT}
_SEGMENT = _TIME_RANGE | {"language": _STRING, "words": pa.list_(pa.struct({"text": _STRING} | _TIME_RANGE))}
_TIMING = pa.struct({"offsets": pa.list_(_INT), "starts": pa.list_(_FLOAT), "ends": pa.list_(_FLOAT)})


def _declare_strings(names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names.split(), _STRING)


# Table and column names are stored, so they cannot be renamed.
TABLES: dict[str, pa.Schema] = {}
SPEECHES = TABLES["speeches"] = pa.schema(
    _declare_strings("speech_id intervention_id")
    | {"is_primary": _BOOL, "date": _DATE, "term": _INT}
    | _declare_strings("source uri agenda_title debate_type delivery")
    | _declare_strings("speaker_id speaker_name speaker_role speaker_group group_family speaker_party speaker_country")
    | {"author_ids": _STRING_LIST, "author_names": _STRING_LIST}
    | _declare_strings("language original_language")
    | {"is_translation": _BOOL, "is_machine_translation": _BOOL}
    | {"heading": _STRING, "notes": _STRING_LIST, "stage_directions": _STRING_LIST, "word_count": _INT}
    | _declare_strings("text raw_text recogniser path")
    | {"start_seconds": _FLOAT, "end_seconds": _FLOAT, "timing": _TIMING}
    | {"speaker_keys": _STRING_LIST}
    | _declare_strings("edition text_hash record_hash run_id")
    | {"partial_date": _STRING, "other_columns": pa.map_(_STRING, _STRING), "noise_words": _INT, "is_garbled": _BOOL}
    | {"guesses": pa.list_(_INT)}
    | {"speaker_gender": _STRING, "speaker_committees": _STRING_LIST, "speaker_attributes": pa.map_(_STRING, _STRING)}
    | _declare_strings("procedure_reference document_reference policy_area parliament")
)
TABLES["mentions"] = pa.schema(
    {"speech_id": _STRING, "date": _DATE, "start_char": _INT, "end_char": _INT}
    | _declare_strings("text type subtype")
    | {"score": _FLOAT}
    | _declare_strings("found_by entity_id entity_name wikidata_id")
    | {"start_seconds": _FLOAT, "end_seconds": _FLOAT}
    | _declare_strings("model_id run_id")
    | {"sentence_start": _INT, "sentence_end": _INT}
    | _declare_strings("own_id own_name linked_by own_linked_by")
    | {"stance": _FLOAT, "stance_label": _STRING}
)
_SPAN = pa.struct(
    {"start": _INT, "end": _INT, "text": _STRING, "types": _STRING_LIST, "doubtful": _BOOL}
    | _declare_strings("source entity_id")
)
TABLES["labels"] = pa.schema(
    {"speech_id": _STRING, "date": _DATE, "start_char": _INT, "end_char": _INT}
    | {"text": _STRING, "spans": pa.list_(_SPAN)}
    | _declare_strings("dictionary_version run_id")
)
TABLES["entities"] = pa.schema(_declare_strings("entity_id name type subtype wikidata_id related_id celex parent_id"))
TABLES["names"] = pa.schema(_declare_strings("name entity_key") | {"is_related": _BOOL, "is_former_id": _BOOL})
_MEMBERSHIPS = pa.list_(pa.struct(_declare_strings("first last kind body")))
TABLES["people"] = pa.schema(
    _declare_strings("person_id name country")
    | {"memberships": _MEMBERSHIPS, "aliases": _STRING_LIST, "gender": _STRING, "is_bundled_only": _BOOL}
)
TABLES["rejects"] = pa.schema(_declare_strings("path location reason raw"))
STATEMENTS = TABLES["statements"] = pa.schema(
    _declare_strings("path file_hash")
    | {"reading": _INT, "revision": _INT, "fetched_at": _FLOAT}
    | _declare_strings("subject property value language")
)
RECORDINGS = TABLES["recordings"] = pa.schema(
    _declare_strings("path file_hash recogniser about error column")
    | {"reading": _INT, "pieces": pa.list_(pa.struct(_TIME_RANGE)), "given": pa.list_(pa.struct(_SEGMENT))}
    # `given` holds the segments of an imported transcript, and `speakers` the speaker of each.
    | {"speakers": _STRING_LIST, "track": _INT, "remarks": _STRING_LIST}
)
_ALTERNATIVE = pa.struct({"start": _FLOAT} | _declare_strings("heard name") | {"likeness": _FLOAT, "log_odds": _FLOAT})
TRANSCRIPTS = TABLES["transcripts"] = pa.schema(
    _declare_strings("file_hash recogniser")
    | _SEGMENT
    | {"confidences": pa.list_(_FLOAT), "alternatives": pa.list_(_ALTERNATIVE)}
)
SPEAKER_TURNS = TABLES["speaker_turns"] = pa.schema(
    _declare_strings("file_hash version") | {"turns": pa.list_(pa.struct({"start": _FLOAT, "voice": _INT}))}
)
REPEATED_PASSAGES = TABLES["repeated_passages"] = pa.schema(
    {"edition": _STRING, "date": _DATE, "start_seconds": _FLOAT, "end_seconds": _FLOAT}
)
TABLES["model_spans"] = pa.schema(
    {"speech_id": _STRING, "date": _DATE, "starts": pa.list_(_INT), "ends": pa.list_(_INT), "types": _STRING_LIST}
    | {"scores": pa.list_(_FLOAT), "model_id": _STRING}
)
TABLES["stance_scores"] = pa.schema(
    {"speech_id": _STRING, "date": _DATE, "starts": pa.list_(_INT), "scores": pa.list_(_FLOAT), "model_id": _STRING}
)
TABLES["name_index"] = pa.schema(
    dict.fromkeys(("node", "variant", "mention_count"), pa.int64())
    | {"date": _DATE}
    | dict.fromkeys(("shared", "provided", "required"), pa.list_(_INT))
    | dict.fromkeys(("is_listed", "is_national"), _BOOL)
    | _declare_strings("text type language person_id entity_id entity_name subtype wikidata_id linked_by")
    | dict.fromkeys(("debate", "speech", "link"), pa.int64())
)
TABLES["name_counts"] = pa.schema(
    _declare_strings("spelling name entity_key entity_id entity_name type subtype wikidata_id")
    | {"frequency": pa.int64()}
)
TABLES["input_files"] = pa.schema(
    _declare_strings("path stamp file_hash kind columns manifest")
    | {"date": _DATE}
    | _declare_strings("title encoding speech_path parliament")
)
# `file_rows` is set only in rows of format 2.
RECORD_VERSIONS = TABLES["speech_sightings"] = pa.schema(
    {"path": _STRING, "reading": _INT, "modified_at": _FLOAT}
    | _declare_strings("name origin own_id")
    | {"date": _DATE}
    | _declare_strings("speakers title language facts_hash text_hash opening ending")
    | {"word_count": _INT, "speech_id": _STRING, "file_rows": _INT, "is_chosen": _BOOL, "is_deleted": _BOOL}
    | {"source": _STRING, "sequence": pa.int64()}
)
TABLES["removed_speeches"] = pa.schema(
    _declare_strings("speech_id intervention_id edition source")
    | {"date": _DATE, "is_whole": _BOOL, "is_erased": _BOOL, "start_seconds": _FLOAT, "end_seconds": _FLOAT}
)
TABLES["removed_files"] = pa.schema(_declare_strings("path file_hash"))
# For the stages that work on files or editions, `speech_id` holds the path or the edition.
TABLES["progress"] = pa.schema(
    _declare_strings("speech_id stage content_hash tools_hash run_id corrections_hash people_hash")
    | {"person_keys": _STRING_LIST}
)
RUNS = TABLES["runs"] = pa.schema(
    {"run_id": _STRING, "number": _INT, "format_version": _INT, "started_at": _TIMESTAMP, "finished_at": _TIMESTAMP}
    | {"settings": _STRING, "counts": pa.map_(_STRING, pa.int64()), "seconds": pa.map_(_STRING, _FLOAT)}
    | {"passed_over": pa.map_(_STRING, _STRING)}
    | {"stage_inputs": pa.map_(_STRING, _STRING), "table_versions": pa.map_(_STRING, pa.int64())}
    | {"plenary_version": _STRING}
)

# For DuckDB and Spark, whose `lower` disagree on İ and a final sigma. They mirror `compute_lowercase_key`.
SQL_KEY_FUNCTIONS = {
    "lower_key": (["name"], "replace(lower(replace(name, 'İ', 'i')), 'ς', 'σ')"),
    "key_of": (["entity_id", "name"], "coalesce(entity_id, 'name:' || lower_key(name))"),
}
