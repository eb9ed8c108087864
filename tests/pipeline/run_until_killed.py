"""Execute `plenary run`, and send SIGKILL to it, its JVM and its workers as soon as TABLE has a new data file.

Usage: run_until_killed.py TABLE WAREHOUSE ARGUMENT...
"""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ner.cli.main import main
from ner.warehouse import writer

POLL_INTERVAL_SECONDS = 0.001

target_table_name, warehouse_directory, *arguments = sys.argv[1:]
ensure_table = writer.ensure_table


def list_data_files():
    return set(Path(warehouse_directory, target_table_name).glob("*.parquet"))


def kill_on_new_file(existing_files):
    while list_data_files() <= existing_files:
        time.sleep(POLL_INTERVAL_SECONDS)
    for process in (*psutil.Process().children(recursive=True), psutil.Process()):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def start_polling_and_ensure_table(warehouse, table_name):
    """The driver calls `ensure_table` after its deletions and before the executors write."""
    if table_name == target_table_name:
        threading.Thread(target=kill_on_new_file, args=(list_data_files(),), daemon=True).start()
    return ensure_table(warehouse, table_name)


writer.ensure_table = start_polling_and_ensure_table
main(["run", *arguments, "--warehouse", warehouse_directory])
