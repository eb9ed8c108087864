"""The time and memory of whole commands: `plenary run`, and the commands that read its warehouse.

python benchmarks/warehouse.py REFERENCE [PART...] [--work DIR] [--repeats N]

Dumps and warehouses are cached in DIR, and later parts reuse them.
"""

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import rdata
import report
from speed import (
    PLENARY_EXECUTABLE,
    WITHOUT_STANCE,
    compute_median_seconds,
    count_total_words,
    measure_seconds,
    read_held_out_speeches,
    run_on_pinned_cores,
    time_command,
    time_plenary,
    time_spacy,
)

import ner
from ner.warehouse.store import Warehouse

CORE_COUNT = len(os.sched_getaffinity(0))
SAMPLE_DIRECTORY = Path(__file__).parents[1] / "sample"
COOKBOOK_PATH = Path(__file__).parents[1] / "docs/cookbook.md"
# Reads a file as the driver and then an executor do, including the imports.
READ_SCRIPT = """
import pathlib, sys
from ner.sources import formats, inputs, statements
[file] = inputs.Inputs.from_paths(sys.argv[1:]).files
assert [statements.to_statement(record) for record in formats.read_records(pathlib.Path(file.path), file.kind, {})]
"""


class RunCost(NamedTuple):
    seconds: float
    # The sum over all processes of the run.
    peak_megabytes: float
    seconds_by_stage: dict[str, float]


def reset_directory(directory, template_directory=None):
    """Delete `directory`, copy `template_directory` there if there is one, and return `directory`."""
    shutil.rmtree(directory, ignore_errors=True)
    if template_directory:
        shutil.copytree(template_directory, directory)
    return directory


def time_subcommand(name, *arguments):
    return time_command(PLENARY_EXECUTABLE, name, *arguments, *(WITHOUT_STANCE if name in ("run", "tag") else ()))


def split_across_cores(texts):
    return [texts[core::CORE_COUNT] for core in range(CORE_COUNT)]


def measure_cpu_seconds(*command):
    """Return the CPU seconds of `command` and its descendants, by sampling, since Spark's processes exit later."""
    process, seconds_by_pid = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), {}
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            for descendant in (process, *process.children(recursive=True)):
                times = descendant.cpu_times()
                seconds_by_pid[descendant.pid] = times.user + times.system
        time.sleep(0.05)
    assert process.returncode == 0, command
    return sum(seconds_by_pid.values())


def measure_full_run(arguments, copy_count):
    """Run `plenary run` on a dump with `copy_count` copies of the corpus, into a new warehouse."""
    dump_path = arguments.work / f"dump-{copy_count}"
    if not dump_path.exists():
        time_command(sys.executable, arguments.reference / "tools/make_dump.py", dump_path, "--copies", copy_count)
    directory = reset_directory(arguments.work / f"warehouse-{copy_count}")
    peak_bytes, start_time = 0, time.monotonic()
    command = [PLENARY_EXECUTABLE, "run", dump_path, "--warehouse", directory, *WITHOUT_STANCE]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process_tree = (process, *process.children(recursive=True))
            peak_bytes = max(peak_bytes, sum(descendant.memory_info().rss for descendant in process_tree))
        time.sleep(0.25)
    return RunCost(time.monotonic() - start_time, peak_bytes / 1e6, Warehouse(directory).get_run()["seconds"])


def ensure_warehouse(arguments, copy_count=1):
    """Return the directory of the warehouse with `copy_count` copies of the corpus, building it if necessary."""
    directory = arguments.work / f"warehouse-{copy_count}"
    if not directory.exists():
        measure_full_run(arguments, copy_count)
    return directory


def read_tagged_texts(arguments):
    return ner.sql("SELECT text FROM counted_speeches WHERE is_tagged", ensure_warehouse(arguments))["text"].tolist()


def benchmark_full_run(arguments):
    """spaCy takes minutes and scales linearly with the word count, so it is timed on every tenth speech."""
    run_seconds = statistics.median(measure_full_run(arguments, 1).seconds for _ in range(arguments.repeats))
    texts = read_tagged_texts(arguments)
    rerun_seconds = time_subcommand("run", arguments.work / "dump-1", "--warehouse", ensure_warehouse(arguments))
    sample = texts[::10]
    timings = [max(run_on_pinned_cores(time_spacy, split_across_cores(sample))) for _ in range(arguments.repeats)]
    spacy_seconds = statistics.median(timings) * count_total_words(texts) / count_total_words(sample)
    header = ("`plenary run`, s", "Second run, s", "spaCy's NER alone, s", "Ratio")
    row = (f"{run_seconds:.0f}", f"{rerun_seconds:.1f}", f"{spacy_seconds:.0f}", f"{spacy_seconds / run_seconds:.1f}")
    report.print_table(f"Full run on {CORE_COUNT} cores", header, [row])


def benchmark_udf(arguments):
    from ner.pipeline import mentions_udf, spark_session

    texts = read_tagged_texts(arguments)[::2]
    frame = spark_session().createDataFrame(pa.table({"text": texts})).repartition(CORE_COUNT).persist()
    frame_writer = frame.select(mentions_udf(stance=False)("text")).write.format("noop").mode("overwrite")
    frame.count()
    timings = [
        (measure_seconds(frame_writer.save), max(run_on_pinned_cores(time_plenary, split_across_cores(texts))))
        for _ in range(arguments.repeats)
    ]
    udf_rate, direct_rate = (count_total_words(texts) / seconds for seconds in compute_median_seconds(timings))
    header = ("The UDF, words/s", "Without Spark, words/s", "Ratio")
    row = (f"{udf_rate:,.0f}", f"{direct_rate:,.0f}", f"{udf_rate / direct_rate:.0%}")
    report.print_table(f"Tagging on {CORE_COUNT} cores", header, [row])


def benchmark_scaling(arguments):
    rows = []
    for copy_count in (1, 7):
        seconds, megabytes, seconds_by_stage = measure_full_run(arguments, copy_count)
        query = "SELECT sum(word_count) / 1e6 AS million_words FROM speeches"
        [million_words] = ner.sql(query, ensure_warehouse(arguments, copy_count))["million_words"]
        stages = ", ".join(f"{stage} {stage_seconds:.0f}" for stage, stage_seconds in seconds_by_stage.items())
        cells = (f"{million_words:.1f}", f"{seconds:.0f}", f"{seconds / million_words:.1f}", f"{megabytes:,.0f}")
        rows.append((*cells, stages))
    report.print_table("Scale", ("Million words", "Seconds", "Per million", "Peak memory, MB", "Stages, s"), rows)


def get_data_file_sizes(directory):
    """Return the size of each file in the current table versions, by table name and file name."""
    warehouse = Warehouse(directory)
    return {
        (table_name, path.name): path.stat().st_size
        for table_name in warehouse.get_table_versions()
        for path in warehouse.list_files(table_name)
    }


def measure_incremental_run(arguments, template_directory, inputs, correction=None):
    """Run on a copy of `template_directory`. Return the seconds, the fraction of bytes rewritten, and the counts."""
    directory = reset_directory(arguments.work / "added", template_directory)
    old_sizes = get_data_file_sizes(directory)
    if correction:
        (directory / "links.csv").write_text(f"action,name,target\n{correction}\n")
    seconds = time_subcommand("run", *inputs, "--warehouse", directory)
    rewritten_bytes = sum(old_sizes[key] for key in old_sizes.keys() - get_data_file_sizes(directory).keys())
    return seconds, rewritten_bytes / (sum(old_sizes.values()) or 1), Warehouse(directory).get_run()["counts"]


def write_membership_change(warehouse_directory, path):
    """Write a member list to `path` in which the member with the most speaking days changes group on 2024-01-15."""
    query = """SELECT speaker_id[5:] AS member_id, speaker_name FROM speeches WHERE speaker_id LIKE 'mep:%'
        GROUP BY ALL ORDER BY count(DISTINCT date) DESC, member_id LIMIT 1"""
    member_id, name = ner.sql(query, warehouse_directory).iloc[0]
    line = f"{member_id},{name.replace(' ', ',', 1)},2024-01-15,2024-01-31,ECR"
    path.write_text(f"epid,firstname,lastname,start,end,group\n{line}\n")


def benchmark_incremental_runs(arguments):
    """The cases are interleaved, so that drift in the machine's load affects all of them equally."""
    [sitting_path] = arguments.reference.glob("data/corpora/ep-cre/*.xml")
    small_warehouse, large_warehouse = ensure_warehouse(arguments), ensure_warehouse(arguments, 7)
    sample_warehouse, member_path = reset_directory(arguments.work / "sample"), arguments.work / "member.csv"
    time_subcommand("run", SAMPLE_DIRECTORY, "--warehouse", sample_warehouse)
    # The change takes effect on the date of the new sitting.
    write_membership_change(large_warehouse, member_path)
    cases = {
        "One sitting into an empty warehouse": (None, [sitting_path]),
        "One line in links.csv, 8.8 million words": (small_warehouse, [], "link,Putin,Vladimir Putin"),
        "The same for a name in most speeches": (small_warehouse, [], "block,Commission,"),
        "One sitting and a changed member, 62 million words": (large_warehouse, [sitting_path, member_path]),
        "A no-op run on the sample": (sample_warehouse, [SAMPLE_DIRECTORY]),
        "A no-op run on 62 million words": (large_warehouse, [arguments.work / "dump-7"]),
    }
    results_by_case, rows = {name: [] for name in cases}, []
    for _ in range(arguments.repeats):
        for name, case in cases.items():
            results_by_case[name].append(measure_incremental_run(arguments, *case))
    for name, results in results_by_case.items():
        median_seconds = statistics.median(seconds for seconds, _, _ in results)
        _, rewritten_ratio, counts = results[-1]
        speech_counts = counts["newly_tagged"], counts.get("newly_linked", 0)
        rows.append((name, f"{median_seconds:.1f}", f"{rewritten_ratio:.1%}", *speech_counts))
    header = ("", "Seconds", "Bytes rewritten", "Speeches tagged", "Speeches linked")
    report.print_table("Incremental runs", header, rows)


def benchmark_queries(arguments):
    options = ("--warehouse", ensure_warehouse(arguments))
    query_seconds = [
        statistics.median(time_subcommand("sql", query, *options) for _ in range(arguments.repeats))
        for query in re.findall(r"```sql\n(.*?)```", COOKBOOK_PATH.read_text(), re.DOTALL)
        # Such a query needs files of the user's own.
        if "readonly://" not in query
    ]
    rows = [
        ("The cookbook's queries", f"{min(query_seconds):.1f} to {max(query_seconds):.1f}"),
        ("status", f"{time_subcommand('status', *options):.1f}"),
    ]
    for format_ in ("csv", "parquet", "conll", "doccano", "sample", "gexf", "rdf"):
        rows.append((f"export, {format_}", f"{time_subcommand('export', *options, '--format', format_):.1f}"))
    report.print_table("Queries on 8.8 million words", ("", "Seconds"), rows)


def benchmark_input_shapes(arguments):
    speeches, directory = read_held_out_speeches(arguments.reference) * 4, reset_directory(arguments.work / "shapes")
    directory.mkdir()
    words = " ".join(speeches).split()
    short_texts = [" ".join(words[start : start + 8]) for start in range(0, 800_000, 8)]
    (directory / "100,000 tiny rows.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in short_texts))
    (directory / "a speech of a million words.txt").write_text(" ".join(words[:1_000_000]))
    pyarrow.csv.write_csv(pa.table({"text": speeches}), directory / "a million words.csv")
    pyarrow.parquet.write_table(pa.table({"text": speeches}), directory / "a million words.parquet")
    rows = []
    for path in (*sorted(directory.iterdir()), arguments.reference / "data/corpora/europarl-en"):
        tag_cell = f"{time_subcommand('tag', path):.1f}" if path.suffix in (".jsonl", ".txt") else ""
        run_seconds = time_subcommand("run", path, "--warehouse", reset_directory(arguments.work / "added"))
        rows.append((path.name, tag_cell, f"{run_seconds:.0f}"))
    report.print_table("Other shapes of input", ("", "`plenary tag`, s", "`plenary run`, s"), rows)


def benchmark_input_formats(arguments):
    """Time only the readers: nothing else differs between formats, and the variance of a full run would mask them."""
    speeches, directory = read_held_out_speeches(arguments.reference) * 4, reset_directory(arguments.work / "formats")
    directory.mkdir()
    dates = [f"2020-01-{1 + 28 * index // len(speeches):02}" for index in range(len(speeches))]
    frame = pd.DataFrame({"date": dates, "speaker": "Ann Lee", "party": "Greens", "gender": "f", "text": speeches})
    writers_by_suffix = {
        "csv": lambda path: frame.to_csv(path, index=False),
        "utf-16.txt": lambda path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
        "windows-1252.csv": lambda path: frame.to_csv(path, index=False, encoding="cp1252", errors="replace"),
        "xlsx": lambda path: frame.to_excel(path, index=False),
        "dta": lambda path: frame.to_stata(path, write_index=False, version=118),
        "rds": lambda path: rdata.write_rds(path, frame.convert_dtypes()),
        "parquet": frame.to_parquet,
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "json": lambda path: frame.to_json(path, orient="records"),
    }
    read_seconds = {}
    for suffix, write_file in writers_by_suffix.items():
        path = directory / f"speeches.{suffix}"
        write_file(path)
        timings = [measure_cpu_seconds(sys.executable, "-c", READ_SCRIPT, path) for _ in range(arguments.repeats)]
        read_seconds[suffix] = min(timings)
    options = ("--warehouse", reset_directory(arguments.work / "added"))
    run_seconds = measure_cpu_seconds(PLENARY_EXECUTABLE, "run", directory / "speeches.csv", *options, *WITHOUT_STANCE)
    rows = [
        (suffix, f"{seconds:.1f}", f"{1 + (seconds - read_seconds['csv']) / run_seconds:.2f}")
        for suffix, seconds in read_seconds.items()
    ]
    title = f"{count_total_words(speeches):,} words, whose whole run from CSV takes {run_seconds:.0f} CPU seconds"
    report.print_table(title, ("Format", "Reading, CPU seconds", "Whole run against CSV"), rows)


PARTS = {
    "run": benchmark_full_run,
    "spark": benchmark_udf,
    "scale": benchmark_scaling,
    "increments": benchmark_incremental_runs,
    "answers": benchmark_queries,
    "shapes": benchmark_input_shapes,
    "formats": benchmark_input_formats,
}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, work=Path("benchmarks.work"), repeats=3)
    arguments.work.mkdir(exist_ok=True)
    report.print_environment("pyspark", "duckdb", "spacy")
    for run_part in arguments.parts:
        run_part(arguments)
