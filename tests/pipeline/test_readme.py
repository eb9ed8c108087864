"""The README's commands and examples work as shown."""

import datetime
import json
import re
import shlex
import shutil
from pathlib import Path
from urllib.request import urlopen

from browser_actions import start_explorer
from builders import build_api_speech, build_intervention_xml, build_speech_text
from mock_servers import build_dataverse_handler

import ner

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
SCRIPTS, COMMANDS = (
    [shlex.split(line, comments=True) for line in block.splitlines()]
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
)


def test_ci_runs_the_scripts():
    lines = (ROOT / ".ci/run").read_text().splitlines()
    assert {script for [script] in SCRIPTS} <= {word for line in lines for word in line.split()[:1]}


def test_example_query_prints_the_documented_output(first_run, run_plenary, tmp_path, monkeypatch):
    [(command, expected_output)] = re.findall(r"```console\n\$ plenary (.*?)\n(.*?)```", README, re.DOTALL)
    shutil.copytree(first_run.directory, tmp_path / "demo-warehouse")
    monkeypatch.chdir(tmp_path)
    assert run_plenary(*shlex.split(command)) == expected_output


def test_python_example_finds_names():
    [expression] = re.findall(r"`(ner\..*?)`", README)
    assert [mention.text for mention in eval(expression, {"ner": ner})[0]] == ["Frontex", "Lampedusa"]


def test_commands_succeed_in_sequence_from_download_to_training(
    spark, parliament_api, start_server, sample, capitals_model, write_file, run_plenary, tmp_path, monkeypatch
):
    arguments_by_command = {arguments[0]: arguments for _, *arguments in COMMANDS}
    assert list(arguments_by_command) == ["download", "run", "update", "explore", "tag", "train"]
    # The deposit ends on 6 July 2017.
    deposit = {path.name: path.read_bytes().replace(b"2008-10-21", b"2017-07-06") for path in sample.glob("*.ttl")}
    monkeypatch.setenv("PLENARY_DATAVERSE_URL", start_server(build_dataverse_handler(deposit)))
    parliament_api.add_sitting("2017-07-06", report=build_intervention_xml("4-001-0000", build_speech_text("Fiji")))
    parliament_api.add_sitting("2017-09-11", report=build_intervention_xml("1-001-0000", build_speech_text("Mali")))
    api_speech = build_api_speech("2022-03-08", "2-001-0000", build_speech_text("Chad"))
    parliament_api.add_sitting("2022-03-08", speeches=[api_speech])
    # For a year without a calendar, the update would request every date.
    for year in range(2018, datetime.date.today().year + 1):
        parliament_api.add_sitting(f"{year}-01-01")
    write_file("meetings/2023-01-05 fisheries.txt", build_speech_text("Peru"))
    write_file("speeches.jsonl", json.dumps({"id": 1, "text": build_speech_text("Cuba")}))
    write_file("names.csv", "name,type\nFrontex,AGENCY\n")
    monkeypatch.chdir(tmp_path)

    for command in ("download", "run", "update"):
        run_plenary(*arguments_by_command[command])
    query = "SELECT text FROM entity_mentions WHERE source <> 'talk-of-europe' ORDER BY date"
    assert ner.sql(query, "warehouse")["text"].tolist() == ["Mali", "Chad", "Peru"]
    with start_explorer(*arguments_by_command["explore"]) as url, urlopen(url) as response:
        assert "Plenary" in response.read().decode()
    assert json.loads(run_plenary(*arguments_by_command["tag"]))["entities"][0]["entity_id"] == "country:CU"
    # The default teacher model is a large download, and training with it takes hours.
    overrides = {"teacher": capitals_model, "embeddings": capitals_model, "width": 32}
    overrides |= {"epochs": 1, "self_training_epochs": 0}
    run_plenary(*arguments_by_command["train"], *(f"--set={name}={value}" for name, value in overrides.items()))
    assert "AGENCY" in ner.load("my-model").get_tagger("en").types
