"""The explorer's response times, and the cost of a report or graph for one speech with thousands of names.

python benchmarks/explorer.py REFERENCE [PART...] [--work DIR] [--repeats N] [--copies N]

It requires Chromium and the extra `dev`. The warehouses are cached in DIR.
"""

import contextlib
import datetime
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import psutil
import pyarrow as pa
import report

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from browser_actions import launch_chromium

from ner.pipeline.stages import entities
from ner.warehouse import writer
from ner.warehouse.schema import FORMAT_VERSION, TABLES
from ner.warehouse.store import Warehouse

PLENARY_COMMAND = (sys.executable, "-c", "import sys; from ner.cli.main import main; sys.exit(main())")
MAX_IDLE_CPU_SECONDS = 0.03
# The most frequent entities, which are the worst case for each view.
TWO_TARGETS = "target=country:UA&target=country:RU"
TOP_TARGET = "target=institution:european-union"
FRAGMENTS_BY_STEP = {
    "When, two names": TWO_TARGETS,
    "When, by group": f"{TWO_TARGETS}&split=group",
    "When, by day": f"{TWO_TARGETS}&per=day",
    "When, with three filters": f"{TWO_TARGETS}&since=2010&groups=Left&groups=Greens&roles=member",
    "Who, by group": f"{TWO_TARGETS}&view=who",
    "Who, by speaker": f"{TWO_TARGETS}&view=who&across=speaker",
    "In which words": f"{TWO_TARGETS}&view=words",
    "With whom": f"{TWO_TARGETS}&view=together",
    "Sentences": f"{TWO_TARGETS}&view=sentences",
    "The sentences behind a peak": f"{TWO_TARGETS}&view=sentences&see.target=country:UA&see.per=year&see.period=2022",
    "A whole speech": f"{TWO_TARGETS}&view=sentences&speech={{speech_id}}",
    "Distinctive": "view=distinctive",
    "Coverage": "view=coverage",
    "Who names whom": "view=naming",
    "A test of two groups": f"{TWO_TARGETS}&view=who&cell=Left&baseline=Greens",
    "Overview, with a filter": "languages=fr",
    "When, the most named entity": TOP_TARGET,
    "In which words, the same": f"{TOP_TARGET}&view=words",
    "With whom, the same": f"{TOP_TARGET}&view=together",
    "Sentences, the same": f"{TOP_TARGET}&view=sentences",
    "When, a word": "target=word:ceasefire",
    "When, a wildcard": "target=word:sanction*",
    "When, a phrase": "target=word:rule of law",
    "Who, the same": "target=word:rule of law&view=who",
    "In which words, the phrase": "target=word:rule of law&view=words",
    "With whom, the phrase": "target=word:rule of law&view=together",
    "Sentences, the phrase": "target=word:rule of law&view=sentences",
}
# Navigates to the URL fragment `hash`, and resolves to the page's error, if any, one frame after rendering finishes.
NAVIGATE_SCRIPT = """async (hash) => {
    if (hash) await new Promise((resolve) => {
        addEventListener("hashchange", resolve, { once: true });
        location.hash = hash;
    });
    const isBusy = () => document.querySelector("main[aria-busy=true], dialog[open][aria-busy=true]");
    if (isBusy()) await new Promise((resolve) => {
        const observer = new MutationObserver(() => isBusy() || resolve());
        observer.observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
    });
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return document.querySelector(".error")?.textContent;
}"""


def build_sittings_warehouse(arguments):
    directory = arguments.work / "sittings"
    if not directory.exists():
        command = ["run", arguments.reference / "data/corpora/ep-cre-2021-2023", "--warehouse", directory]
        subprocess.run([*PLENARY_COMMAND, *command], check=True, stdout=subprocess.DEVNULL)
    return Warehouse(directory)


def commit_run(warehouse, number=1):
    entities.write_entity_tables(warehouse, [])
    run = {"run_id": str(number), "number": number, "format_version": FORMAT_VERSION, "settings": "{}"}
    run["table_versions"] = list(warehouse.get_table_versions().items())
    writer.append_rows(warehouse, "runs", pa.Table.from_pylist([run], TABLES["runs"]))


def build_large_warehouse(arguments):
    """Append copies of the tagged sittings under earlier dates, until the warehouse has `arguments.copies` of them.

    A larger corpus has more distinct names, so an unlinked name with one mention is renamed in each copy.
    """
    warehouse = Warehouse(arguments.work / "large")
    last_run = warehouse.find_last_run()
    copy_count = last_run["number"] if last_run else 0
    if copy_count >= arguments.copies:
        return warehouse
    connection = build_sittings_warehouse(arguments).connect_to_run_snapshot()
    connection.execute(
        "CREATE TABLE singletons AS SELECT text FROM mentions WHERE entity_id IS NULL GROUP BY 1 HAVING count(*) = 1"
    )
    for name in ("speeches", "mentions", "progress"):
        connection.execute(f"CREATE TABLE source_{name} AS FROM {name} ORDER BY speech_id")
    for copy_index in range(copy_count, arguments.copies):
        id_column = f"speech_id || '-{copy_index}' AS speech_id"
        date_column = f"(date - INTERVAL {3 * (copy_index % 9)} YEAR)::date - {copy_index // 9} AS date"
        name_column = f"if(text IN (FROM singletons), text || ' {copy_index}', entity_name) AS entity_name"
        replacements = {
            "speeches": f"{id_column}, {date_column}, NULL AS raw_text",
            "mentions": f"{id_column}, {date_column}, {name_column}",
            "progress": id_column,
        }
        for name, columns in replacements.items():
            rows = connection.sql(f"SELECT * REPLACE ({columns}) FROM source_{name}").to_arrow_table()
            writer.append_rows(warehouse, name, writer.cast_to_schema(name, rows))
    commit_run(warehouse, arguments.copies)
    return warehouse


def build_name_list_warehouse(directory, name_count):
    """Write a warehouse to `directory` whose only speech is one sentence of `name_count` distinct names."""
    shutil.rmtree(directory, ignore_errors=True)
    warehouse, names = Warehouse(directory), [f"Name {index:05}" for index in range(name_count)]
    text = ", ".join(names)
    key_columns = {"speech_id": "a", "date": datetime.date(2022, 1, 1)}
    rows_by_table = {
        "speeches": [key_columns | {"is_primary": True, "text": text, "word_count": 2 * name_count, "language": "en"}],
        "mentions": [
            key_columns
            | {"text": name, "type": "PER", "start_char": 12 * index, "end_char": 12 * index + 10}
            | {"sentence_start": 0, "sentence_end": len(text)}
            for index, name in enumerate(names)
        ],
        "progress": [{"speech_id": "a", "stage": "tag"}],
    }
    for table_name, rows in rows_by_table.items():
        writer.append_rows(warehouse, table_name, pa.Table.from_pylist(rows, TABLES[table_name]))
    commit_run(warehouse)
    return warehouse


def get_cpu_seconds():
    """Return the CPU seconds of the server and the browser together, and of the server alone."""
    total_seconds = server_seconds = 0
    for process in psutil.Process().children(recursive=True):
        times = process.cpu_times()
        seconds = times.user + times.system + times.children_user + times.children_system
        total_seconds += seconds
        if "explore" in process.cmdline():
            server_seconds += seconds
    return total_seconds, server_seconds


@contextlib.contextmanager
def record_timing(timings):
    """Append the block's elapsed seconds, CPU seconds and server CPU seconds to `timings`."""
    start_clocks = time.monotonic(), *get_cpu_seconds()
    yield
    end_clocks = time.monotonic(), *get_cpu_seconds()
    timings.append([end - start for start, end in zip(start_clocks, end_clocks, strict=True)])


def wait_until_idle():
    """Block until CPU use is below `MAX_IDLE_CPU_SECONDS` per second, which means that preloading is complete."""
    previous_seconds = -1
    while True:
        cpu_seconds, _ = get_cpu_seconds()
        if cpu_seconds - previous_seconds <= MAX_IDLE_CPU_SECONDS:
            return
        previous_seconds = cpu_seconds
        time.sleep(1)


def time_session(browser, warehouse, speech_id, timings_by_step, state_directory):
    """Time every step with a new server and tab, so that no response is cached. Return the server's peak memory."""
    command = [*PLENARY_COMMAND, "explore", "--warehouse", warehouse.directory, "--port", "0", "--no-browser"]
    # The server stores its access token there, so the user's token file is not touched.
    environment = os.environ | {"XDG_STATE_HOME": str(state_directory.resolve())}
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(0)
    wait_until_idle()
    with record_timing(timings_by_step["Server startup"]):
        server = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        url_with_token = re.search(r"http://\S+", server.stdout.readline())[0]
    try:
        with record_timing(timings_by_step["The first page"]):
            page.goto(url_with_token, wait_until="domcontentloaded")
            error = page.evaluate(NAVIGATE_SCRIPT)
        assert not error, error
        with record_timing(timings_by_step["Preloading, in the background"]):
            wait_until_idle()
        with record_timing(timings_by_step["A search"]):
            page.keyboard.type("/leyen")
            page.wait_for_selector("[role=option]:has-text('Ursula von der Leyen')")
        page.keyboard.press("Escape")
        for step, fragment in FRAGMENTS_BY_STEP.items():
            with record_timing(timings_by_step[step]):
                error = page.evaluate(NAVIGATE_SCRIPT, fragment.format(speech_id=speech_id))
            assert not error, error
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
    finally:
        page.close()
        server.kill()
        server.wait()


def benchmark_views(arguments):
    warehouse, timings_by_step = build_large_warehouse(arguments), defaultdict(list)
    query = """SELECT sum(word_count), count(*), (SELECT count(*) FROM mentions), arg_max(speech_id, word_count)
        FROM speeches WHERE is_primary"""
    word_count, speech_count, mention_count, speech_id = warehouse.connect_to_run_snapshot().execute(query).fetchone()
    with launch_chromium() as browser:
        peak_bytes = max(
            time_session(browser, warehouse, speech_id, timings_by_step, arguments.work)
            for _ in range(arguments.repeats)
        )
    rows = [
        (step, *(f"{statistics.median(seconds):.2f}" for seconds in zip(*timings, strict=True)))
        for step, timings in timings_by_step.items()
    ]
    title = f"{word_count:,} words, {speech_count:,} speeches and {mention_count:,} mentions"
    header = ("", "Seconds", "CPU seconds", "Server CPU seconds")
    report.print_table(f"{title}; the server's peak is {peak_bytes / 1e9:.2f} GB", header, rows)


def measure_command(subcommand, warehouse, output_path):
    """Run `subcommand` on `warehouse`, and return its CPU seconds, its peak memory and the size of `output_path`."""
    command = [*PLENARY_COMMAND, subcommand, "--warehouse", warehouse.directory, "--out", output_path]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    # Memory is sampled, because a child's ru_maxrss starts at the size of its parent, which may hold the warehouse.
    peak_bytes = 0
    while True:
        exited_pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if exited_pid:
            break
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.02)
    assert status == 0, command
    file_bytes = output_path.stat().st_size
    return f"{usage.ru_utime + usage.ru_stime:.1f}", f"{peak_bytes / 1e6:,.0f}", f"{file_bytes / 1e6:.2f}"


def benchmark_files(arguments):
    report_path, graph_path = arguments.work / "report.html", arguments.work / "graph.gexf"
    large_warehouse = build_large_warehouse(arguments)
    rows = [(f"The report on {arguments.copies} copies", *measure_command("report", large_warehouse, report_path))]
    for name_count in (5000, 20_000):
        warehouse = build_name_list_warehouse(arguments.work / "name-list", name_count)
        rows.append((f"The report on {name_count:,} names", *measure_command("report", warehouse, report_path)))
        rows.append((f"GEXF of {name_count:,} names", *measure_command("export", warehouse, graph_path)))
    report.print_table("Files", ("", "CPU seconds", "Peak memory, MB", "File, MB"), rows)


PARTS = {"views": benchmark_views, "files": benchmark_files}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, work=Path("benchmarks.work"), repeats=3, copies=6)
    arguments.work.mkdir(exist_ok=True)
    report.print_environment("duckdb", "plotly", "playwright")
    for run_part in arguments.parts:
        run_part(arguments)
