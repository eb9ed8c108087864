"""Run every job on a standalone cluster with two workers, from a packed wheel, against a local S3 server.

unshare --net python benchmarks/cluster.py REFERENCE --environment DIR --recordings DIR [--work DIR]

--environment and --recordings are virtual environments with Plenary's wheel and venv-pack2. The first has only the
extra `s3`. The second also has the extra `recordings`, and runs only the transcription job.
`unshare` disables network access, so the jars and the recogniser must already be cached.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import report

import ner
from ner.io.paths import get_remote_file_system, parse_path

REPOSITORY_ROOT = Path(__file__).parents[1]
sys.path.append(str(REPOSITORY_ROOT / "tests"))
MASTER_PORT, WORKER_UI_PORTS, S3_PORT = 17077, (17081, 17082), 18333
MASTER_URL, S3_URL = f"spark://127.0.0.1:{MASTER_PORT}", f"http://127.0.0.1:{S3_PORT}"
WAREHOUSE_URL = "s3://plenary/w"
SEARCH_PATH = f"{Path(shutil.which('java')).resolve().parent}:{os.defpath}"
LOOPBACK_VARIABLES = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "AWS_ENDPOINT_URL": S3_URL,
    "AWS_PROFILE": "research",
    "AWS_REGION": "us-east-1",
    # A client without credentials falls back to instance metadata, and that request must also go to the local server.
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": S3_URL,
    "AWS_METADATA_ENDPOINT": S3_URL,
    "no_proxy": "127.0.0.1",
}


def write_credentials(directory):
    """Write a profile, the only source of credentials, to `directory`. Return the variable that points to it."""
    path = directory / "credentials"
    path.write_text("[research]\naws_access_key_id = key\naws_secret_access_key = secret\n")
    return {"AWS_SHARED_CREDENTIALS_FILE": str(path)}


@contextmanager
def start_service(command, port, home_directory, **variables):
    """Run `command` in a new `home_directory`, isolated from the caller's Python, and wait for `port` to open."""
    home_directory.mkdir()
    environment = (
        {"PATH": SEARCH_PATH, "HOME": str(home_directory)}
        | LOOPBACK_VARIABLES
        | write_credentials(home_directory.parent)
    )
    with home_directory.with_suffix(".log").open("w") as log_file:
        process = subprocess.Popen(
            command,
            env=environment | variables,
            cwd=home_directory,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
    try:
        while socket.socket().connect_ex(("127.0.0.1", port)):
            assert process.poll() is None, f"{command} exited with status {process.returncode}"
            time.sleep(0.2)
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def start_cluster(environment, work_directory, exit_stack):
    """Start the S3 server, the master and the workers on `exit_stack`, and return the workers' processes."""
    [pyspark_directory] = environment.resolve().glob("lib/*/site-packages/pyspark")
    # The workers get only Spark's jars and scripts, so they can import Plenary only from the archive.
    spark_home = shutil.copytree(pyspark_directory, work_directory / "spark", copy_function=os.link)
    moto_command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(S3_PORT)]
    exit_stack.enter_context(start_service(moto_command, S3_PORT, work_directory / "storage"))

    def start_daemon(name, port, class_name, options):
        command = [spark_home / "bin/spark-class", f"org.apache.spark.deploy.{class_name}", *options.split()]
        variables = {"SPARK_HOME": str(spark_home), "SPARK_SCALA_VERSION": "2.13"}
        return exit_stack.enter_context(start_service(command, port, work_directory / name, **variables))

    start_daemon("master", MASTER_PORT, "master.Master", f"--host 127.0.0.1 --port {MASTER_PORT} --webui-port 17080")
    return [
        start_daemon(f"worker-{port}", port, "worker.Worker", f"{MASTER_URL} -c 1 -m 3g -d . --webui-port {port}")
        for port in WORKER_UI_PORTS
    ]


def create_submitter(environment, archive_path):
    """Pack `environment` into `archive_path` as in docs/cluster.md, and return a function that submits a job."""
    environment, unused_packages = environment.resolve(), ("torch", "nvidia", "triton", "pyspark/jars")
    excludes = [argument for name in unused_packages for argument in ("--exclude", f"*/site-packages/{name}/*")]
    subprocess.run([environment / "bin/venv-pack", "-q", "-p", environment, "-o", archive_path, *excludes], check=True)
    print(f"{archive_path.name} has {archive_path.stat().st_size / 1e6:.0f} MB.", flush=True)

    def submit_job(job_name, *arguments):
        options = ["--properties-file", REPOSITORY_ROOT / "conf/spark-standalone.conf", "--master", MASTER_URL]
        options += ["--archives", f"{archive_path}#environment"]
        return subprocess.Popen(
            [environment / "bin/spark-submit", *options, REPOSITORY_ROOT / f"jobs/{job_name}.py", *arguments],
            env=os.environ | {"PATH": f"{environment / 'bin'}:{SEARCH_PATH}", "PYTHONPATH": ""},
            cwd=archive_path.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return submit_job


def wait_for_job(process, line_callback=None):
    """Pass each output line of `process` to `line_callback`, assert success, and return the elapsed seconds."""
    start_time, lines = time.monotonic(), []
    for line in process.stdout:
        lines.append(line)
        if line_callback:
            line_callback(line)
    assert process.wait() == 0, "".join(lines[-60:])
    return time.monotonic() - start_time


def stage_inputs(reference_directory, input_directory):
    """Copy English debates and a multilingual sitting to `input_directory` and S3, and a recording to S3."""
    shutil.copytree(REPOSITORY_ROOT / "sample", input_directory)
    for day_directory in sorted(reference_directory.glob("data/corpora/europarl-en/2011*"))[:10]:
        shutil.copytree(day_directory, input_directory / day_directory.name)
    shutil.copy(min(reference_directory.glob("data/corpora/ep-cre-2021-2023/*.gz")), input_directory)
    bucket = parse_path("s3://plenary")
    bucket.mkdir()
    get_remote_file_system(bucket).put(str(input_directory), "plenary/in", recursive=True)
    get_remote_file_system(bucket).put(str(REPOSITORY_ROOT / "tests/clips/en.opus"), "plenary/audio/en.opus")


def start_mock_parliament(exit_stack):
    """Start a mock API with one daily report and one speech, and return the options that point `update` to it."""
    from builders import build_api_speech, build_intervention_xml, build_speech_text
    from mock_servers import MockParliamentApi, start_http_server

    api = MockParliamentApi()
    api.set_base_url(exit_stack.enter_context(start_http_server(api)))
    api.add_sitting("2021-06-24", report=build_intervention_xml("4-001-0000", build_speech_text("Iran")))
    api.add_sitting("2021-07-06", speeches=[build_api_speech("2021-07-06", "2-001-0000", build_speech_text("Chad"))])
    date_options = ["--since", "2021-06-01", "--until", "2021-07-31"]
    return ["--api-url", api.api_url, "--day-files-url", api.report_url_template, *date_options]


def compute_table_checksums(warehouse):
    query = "SELECT count(*), sum(hash(t))::text FROM (SELECT * EXCLUDE (run_id) FROM {} WHERE date IS NOT NULL) t"
    return [ner.sql(query.format(name), warehouse).to_numpy().tolist() for name in ("speeches", "mentions", "labels")]


def query_mentions(condition):
    return ner.sql(f"FROM entity_mentions WHERE {condition}", WAREHOUSE_URL)


def run_jobs(arguments):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=False)
    with tempfile.TemporaryDirectory(dir=arguments.work) as temporary_directory, ExitStack() as exit_stack:
        directory, rows = Path(temporary_directory).resolve(), []
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(LOOPBACK_VARIABLES | write_credentials(directory))
        submit_text_job = create_submitter(arguments.environment, directory / "text.tar.gz")
        submit_audio_job = create_submitter(arguments.recordings, directory / "recordings.tar.gz")
        first_worker, _ = start_cluster(arguments.environment, directory, exit_stack)
        stage_inputs(arguments.reference, directory / "in")
        (directory / "names.csv").write_text("name,type\nfish,FOOD\n")
        (directory / "links.csv").write_text("action,name,target\nlink,Russia,China\n")
        # The model is outside the package, so that the driver must distribute it to the workers.
        model_directory = shutil.copytree(REPOSITORY_ROOT / "ner/tagger/bundled", directory / "model")
        model_options = ["--dictionary", directory / "names.csv", "--model", model_directory]
        s3_options = ["--warehouse", WAREHOUSE_URL]

        def record_job(name, process, line_callback=None):
            rows.append((name, f"{wait_for_job(process, line_callback):.0f}"))
            print(rows[-1], file=sys.stderr, flush=True)

        def kill_worker_during_tagging(line):
            if "tag: started" in line and first_worker.poll() is None:
                time.sleep(2)
                os.killpg(first_worker.pid, signal.SIGKILL)

        record_job("jobs/read.py, on S3", submit_text_job("read", "s3://plenary/in", *s3_options, *model_options))
        audio_arguments = ["s3://plenary/audio", "--recogniser", arguments.recogniser]
        record_job("jobs/transcribe.py, on S3", submit_audio_job("transcribe", *audio_arguments, *s3_options))
        for job_name in ("clean", "label", "tag"):
            record_job(f"jobs/{job_name}.py, on S3", submit_text_job(job_name, *s3_options))
        s3_checksums = compute_table_checksums(WAREHOUSE_URL)
        language_count = query_mentions("true")["language"].nunique()
        assert not query_mentions("start_seconds IS NOT NULL").empty
        assert not query_mentions("type = 'FOOD'").empty
        assert language_count > 1

        update_options = [*s3_options, "--links", directory / "links.csv", *start_mock_parliament(exit_stack)]
        record_job("jobs/update.py with a new correction, on S3", submit_text_job("update", *update_options))
        assert sorted(query_mentions("date BETWEEN '2021-06-01' AND '2021-07-31'")["text"]) == ["Chad", "Iran"]
        assert set(query_mentions("text = 'Russia'")["entity_id"]) == {"country:CN"}

        process = submit_text_job("run", directory / "in", "--warehouse", directory / "w", *model_options)
        record_job("jobs/run.py, with a worker failure", process, kill_worker_during_tagging)
        assert first_worker.poll() == -signal.SIGKILL
        report.print_table("A standalone cluster", ("Job", "Seconds"), rows)
        local_checksums = compute_table_checksums(directory / "w")
        assert local_checksums == s3_checksums, (local_checksums, s3_checksums)
        print(f"\nSpeeches, mentions and labels are identical, in {language_count} languages: {s3_checksums}")


if __name__ == "__main__":
    directories = {"environment": Path("environment"), "recordings": Path("recordings"), "work": Path()}
    run_jobs(report.parse_arguments(__doc__, {"jobs": run_jobs}, **directories, recogniser="openai/whisper-tiny"))
