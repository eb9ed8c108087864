"""The entry points for managed clusters: `run_job` and the scripts in jobs/."""

import gc
import runpy
import sys
from pathlib import Path

import pytest
from botocore.exceptions import EndpointConnectionError

from ner import PlenaryError
from ner.cli.main import main, run_job

JOB_SCRIPTS = sorted((Path(__file__).parents[2] / "jobs").glob("*.py"))
UPDATE_ARGUMENTS = ["update", "--warehouse", "unused"]


@pytest.fixture
def replace_update(monkeypatch):
    """Replace the body of `plenary update` with a function that takes no arguments."""
    return lambda body: monkeypatch.setattr("ner.cli.update._update_warehouse", lambda _: body())


def test_a_successful_job_returns(write_file, capsys):
    run_job(["tag", write_file("a.txt", "We love Malta.")])
    assert "country:MT" in capsys.readouterr().out


def test_a_failed_job_raises_with_the_cause(tmp_path):
    with pytest.raises(PlenaryError, match="INPUT is missing"):
        run_job(["run", "--warehouse", tmp_path], allow_rejects=True)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["run", "--only", "nothing"], "plenary run: .*invalid choice"),
        ([], "required"),
        ("status", "list of arguments"),
    ],
)
def test_invalid_arguments_raise_instead_of_exiting(argv, message):
    with pytest.raises(PlenaryError, match=message):
        run_job(argv)


def test_main_exits_with_status_2_on_invalid_arguments():
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["run", "--only", "nothing"])


def test_help_does_not_raise(capsys):
    run_job(["run", "--help"])
    assert "--warehouse" in capsys.readouterr().out


def test_rejects_raise_unless_allowed(replace_update):
    replace_update(lambda: 3)
    with pytest.raises(PlenaryError, match="allow_rejects=True"):
        run_job(UPDATE_ARGUMENTS)
    run_job(UPDATE_ARGUMENTS, allow_rejects=True)


def test_an_update_with_a_failed_date_raises(replace_update):
    replace_update(lambda: 1)
    with pytest.raises(PlenaryError, match="update failed with exit status 1"):
        run_job(UPDATE_ARGUMENTS, allow_rejects=True)


def test_an_unreachable_bucket_reports_one_message_without_credentials(replace_update, run_plenary):
    def fail_to_connect():
        raise EndpointConnectionError(endpoint_url="https://storage.invalid/bucket?token=secret")

    replace_update(fail_to_connect)
    [line] = run_plenary(*UPDATE_ARGUMENTS, fails=True).splitlines()
    with pytest.raises(PlenaryError, match="Could not connect") as error_info:
        run_job(UPDATE_ARGUMENTS)
    assert line == f"plenary: {error_info.value}"
    assert "secret" not in line
    assert error_info.value.__suppress_context__


def test_garbage_collection_thresholds_are_raised_only_during_a_command(replace_update, tmp_path):
    initial_thresholds, command_thresholds = gc.get_threshold(), []
    replace_update(lambda: command_thresholds.extend(gc.get_threshold()))
    assert main(UPDATE_ARGUMENTS) == 0
    assert main(["run", str(tmp_path / "missing.csv"), "--warehouse", str(tmp_path / "warehouse")]) == 1
    assert command_thresholds[0] > initial_thresholds[0]
    assert gc.get_threshold() == initial_thresholds


@pytest.mark.parametrize("script", JOB_SCRIPTS, ids=lambda path: path.name)
def test_a_job_script_raises_system_exit_only_on_failure(script, monkeypatch):
    exit_statuses = iter([0, 3])
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.setattr("ner.cli.main.main", lambda _: next(exit_statuses))
    runpy.run_path(str(script))
    with pytest.raises(SystemExit, match=r"^3$"):
        runpy.run_path(str(script))
