"""The driver's time and peak memory on a synthetic warehouse with new names throughout.

python benchmarks/scale.py REFERENCE [STEP ...] [--work DIR] [--copies N] [--source WAREHOUSE]

The warehouse holds N copies of the tagged sittings of 2021 to 2023, without their texts. 111 copies have 50 million
mentions and need about 5 GB of disk. It is kept, so a step can be repeated alone. Each step runs in its own process.
The figures are for that process, except for the last, which is for its JVM.
"""

import multiprocessing
import random
import re
import resource
import shutil
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import report
from pyspark import SparkContext

from ner.annotation.config import AnnotatorConfig
from ner.pipeline import run
from ner.pipeline.stages import annotate, clean, entities, resolve, stance
from ner.sources.statements import SPEECH_PROPERTY
from ner.warehouse import progress, writer
from ner.warehouse.databases import limit_resources
from ner.warehouse.settings import Settings
from ner.warehouse.store import Warehouse

CONSONANTS = "bdfgklmnprstv"
# As in a real corpus, given names recur, and so do the unlisted names that occur on several dates.
SOURCE_QUERY = f"""
    CREATE TABLE source_mentions AS
    SELECT * EXCLUDE (own_id, own_name, own_linked_by) REPLACE (
        if(own_name IS NULL, entity_id, own_id) AS entity_id, coalesce(own_name, entity_name) AS entity_name,
        if(own_name IS NULL, subtype, NULL) AS subtype, if(own_name IS NULL, wikidata_id, NULL) AS wikidata_id,
        if(own_name IS NULL, linked_by, own_linked_by) AS linked_by
    )
    FROM mentions ORDER BY date, speech_id, start_char;

    CREATE TABLE rare_names AS
    SELECT entity_name AS name, bool_or(type = 'PER' AND entity_id IS NOT NULL) AS has_given_name FROM source_mentions
    WHERE coalesce(entity_id, 'name:') LIKE 'name:%' GROUP BY name HAVING count(DISTINCT date) < 3;
    DELETE FROM rare_names WHERE name IN (SELECT split_part(name, ' ', 1) FROM rare_names WHERE has_given_name);

    CREATE TABLE source_speeches AS
    SELECT * EXCLUDE (raw_text) REPLACE ('' AS text) FROM speeches ORDER BY date, speech_id;
    CREATE MACRO scramble(name, letters) AS
    translate(name, '{CONSONANTS}{CONSONANTS.upper()}', letters || upper(letters))
"""
KEY_SQL = """speech_id || '-{index}' AS speech_id,
    (date - INTERVAL (3 * ({index} % 9)) YEAR)::date - ({index} // 9) AS date"""
COPY_QUERIES = {
    "mentions": f"""
        SELECT * REPLACE (
            {KEY_SQL}, coalesce(new_name, text) AS text, coalesce(new_name, entity_name) AS entity_name,
            if(entity_id LIKE 'name:%', coalesce('name:' || lower(new_name), entity_id), entity_id) AS entity_id
        )
        FROM source_mentions LEFT JOIN (
            SELECT name, if(has_given_name, split_part(name, ' ', 1), '') AS given_name,
                given_name || scramble(name[len(given_name) + 1:], '{{letters}}') AS new_name
            FROM rare_names
        ) ON name = entity_name""",
    "speeches": f"SELECT * REPLACE ({KEY_SQL}, edition || '-{{index}}' AS edition) FROM source_speeches",
    "labels": f"SELECT {KEY_SQL} FROM labels",
    "model_spans": f"SELECT {KEY_SQL}, [] AS starts, [] AS ends, [] AS types, [] AS scores FROM model_spans",
    "stance_scores": f"SELECT * REPLACE ({KEY_SQL}) FROM stance_scores",
    "progress": "SELECT * REPLACE (speech_id || '-{index}' AS speech_id) FROM progress WHERE stage = 'stance'",
    "statements": f"""SELECT subject || '-{{index}}' AS subject, path, file_hash, reading, property FROM statements
        WHERE property = '{SPEECH_PROPERTY}'""",
}


def generate_warehouse(source_directory, directory, copy_count):
    """Write `copy_count` copies of the warehouse `source_directory`, spread over 27 years, to `directory`."""
    shutil.rmtree(directory, ignore_errors=True)
    warehouse, connection = Warehouse(directory), Warehouse(source_directory).connect_to_run_snapshot()
    connection.execute(SOURCE_QUERY)
    for name, query in COPY_QUERIES.items():
        writer.ensure_table(warehouse, name)
        files = []
        for index in range(copy_count):
            letters = "".join(random.Random(index).sample(CONSONANTS, len(CONSONANTS)))
            rows = connection.sql(query.format(index=index, letters=letters)).to_arrow_table()
            files.append(writer.write_file(directory / name, writer.cast_to_schema(name, rows)))
        writer.commit_files(warehouse, name, files)
    for name, condition in {"people": "true", "statements": f"property <> '{SPEECH_PROPERTY}'"}.items():
        writer.append_rows(warehouse, name, connection.sql(f"FROM {name} WHERE {condition}").to_arrow_table())


def plan_first_run(source_directory, directory):
    """Do the driver's part of cleaning and tagging the whole corpus, with the copies in place of the tasks' output."""
    warehouse = Warehouse(directory)
    query = "SELECT speech_id, person_keys FROM progress WHERE stage = 'link' AND len(person_keys) > 0"
    connection = Warehouse(source_directory).connect_to_run_snapshot().execute(f"CREATE TABLE keys AS {query}")

    def look_up_people(stage, batch, *_):
        query = f"""SELECT NULL::text AS "table", unit, date, person_keys,
                {", ".join(f"NULL AS {name}" for name in writer.DataFile._fields)}
            FROM batch JOIN keys ON regexp_replace(unit, '-\\d+$', '') = speech_id"""
        return connection.register("batch", batch).sql(query).to_arrow_table()

    store = mock.Mock(warehouse=warehouse, core_count=64)
    with (
        limit_resources(),
        mock.patch.multiple(clean, replace_editions=lambda *_: None, read_speeches=lambda *_: mock.Mock()),
        mock.patch.object(annotate, "broadcast_annotator"),
        mock.patch.object(annotate.gpu, "count_gpu_slots", lambda *_: None),
        mock.patch.object(annotate.AnnotationStage, "_annotate_batch", look_up_people),
        mock.patch.object(writer, "delete_rows", lambda *_: None),
    ):
        # A mock would retain the arguments of each call.
        store.context.broadcast = lambda value: value
        clean.clean_speeches(store, "run-1")
        stage = annotate.AnnotationStage(store, AnnotatorConfig(), "run-1", progress.ALL_DATES, "cpu")
        stage.annotate_speeches(["label", "tag"], has_same_corrections=False)


def run_pipeline(directory, path):
    """Add the sitting in `path`, and return the driver's CPU seconds in three parts of the run."""
    seconds = {}

    def time_function(module, name):
        function = getattr(module, name)

        def call_function(*arguments):
            start_time = time.process_time()
            result = function(*arguments)
            seconds[name] = time.process_time() - start_time
            return result

        return mock.patch.object(module, name, call_function)

    with (
        time_function(stance.StanceStage, "score_speeches"),
        time_function(resolve, "resolve_mentions"),
        time_function(entities, "write_entity_tables"),
    ):
        run.run_pipeline(Settings(warehouse=directory, inputs=[str(path)]))
    return [f"{value:.1f}" for value in seconds.values()]


def get_jvm_peak_bytes():
    """Return the peak resident memory of this process's JVM, or 0 if it has started none."""
    if not (gateway := SparkContext._gateway):
        return 0
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{gateway.proc.pid}/status").read_text())[1])


def measure_step(function, *arguments):
    cells = function(*arguments) or [""] * 3
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, get_jvm_peak_bytes()
    return f"{time.process_time():.0f}", *cells, *(f"{count / 1e9:.2f}" for count in peak_bytes)


def iter_rows(arguments):
    source_directory, directory = arguments.source, arguments.work / f"scale-{arguments.copies}"
    corpora = arguments.reference / "data/corpora"
    if not source_directory.exists():
        command = ["plenary", "run", corpora / "ep-cre-2021-2023", "--warehouse", source_directory]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    steps = {
        "generate": (generate_warehouse, source_directory, directory, arguments.copies),
        "plan": (plan_first_run, source_directory, directory),
        "finish": (run_pipeline, directory, Path(__file__).parents[1] / "sample"),
        "add": (run_pipeline, directory, next(corpora.glob("ep-cre/*.xml"))),
    }
    for name in arguments.parts:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield name, *pool.submit(measure_step, *steps[name]).result()


if __name__ == "__main__":
    work, step_names = Path("benchmarks.work"), {name: name for name in ("generate", "plan", "finish", "add")}
    arguments = report.parse_arguments(__doc__, step_names, work=work, copies=111, source=work / "sittings")
    report.print_environment("pyspark", "duckdb")
    header = ("", "CPU seconds", "Of which stance", "Resolution", "Entity tables", "Peak memory, GB", "JVM, GB")
    report.print_table(f"The driver on {arguments.copies} copies", header, iter_rows(arguments))
