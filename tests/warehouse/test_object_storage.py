"""Warehouses and inputs on emulators of all three object stores. benchmarks/object_storage.py adds Spark."""

import gzip
import socket
from unittest import mock

import pyarrow as pa
import pytest
from deltalake.exceptions import CommitFailedError
from storage_emulators import AZURE_KEY, EMULATORS

import ner
from ner.analysis.read_only import ReadOnlyWarehouse
from ner.io import paths, thread_safe_file
from ner.io.files import compute_content_hash
from ner.io.paths import parse_path
from ner.sources import formats
from ner.sources.inputs import Inputs
from ner.warehouse import lease, writer
from ner.warehouse.locking import acquire_write_lock
from ner.warehouse.redaction import Redactor
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

for_each_store = pytest.mark.parametrize("bucket", EMULATORS, indirect=True)
for_azure = pytest.mark.parametrize("bucket", ["azure"], indirect=True)


@pytest.mark.parametrize("bucket", ["gcs", "azure"], indirect=True)
def test_query_result_is_exported(bucket, run_plenary):
    warehouse = Warehouse(bucket / "debates [1]")
    writer.append_rows(warehouse, "speeches", pa.table({"text": ["Hello."]}))
    run = {"number": 1, "table_versions": list(warehouse.get_table_versions().items())}
    writer.append_rows(warehouse, "runs", pa.Table.from_pylist([run], TABLES["runs"]))
    arguments = "--query", "SELECT text FROM speeches", "--warehouse", warehouse.directory
    assert run_plenary("export", *arguments).split()[1:] == ["Hello."]


@for_each_store
def test_input_is_discovered_read_and_identified_by_content(bucket):
    content = gzip.compress(b"id,text\n1,Hello.\n")
    for name, data in {"in/nested/débat #3.csv.gz": content, "in/.hidden.csv": b"x", "input.csv.gz": content}.items():
        (bucket / name).write_bytes(data)
    for url in (f"{bucket}in", f"{bucket}in/", f"{bucket}in/*/*.gz"):
        [file] = Inputs.from_paths([url]).text_files
        assert file.path == f"{bucket}in/nested/débat #3.csv.gz"
        assert [speech.text for speech in formats.read_records(parse_path(file.path), file.kind, {})] == ["Hello."]
    (bucket / "in/.hidden.csv").write_bytes(b"y")
    assert compute_content_hash(parse_path(file.path)) != compute_content_hash(bucket / "in/.hidden.csv")


@for_each_store
def test_only_one_writer_gets_the_lease_or_a_table_version(bucket, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 6)
    warehouse = Warehouse(bucket / "locked [1]")
    with acquire_write_lock(warehouse):
        writer.append_rows(warehouse, "runs", pa.table({"number": [1]}))
        with pytest.raises(ner.PlenaryError, match="Another run"), lease.hold_lease(warehouse.directory):
            pass
        with pytest.raises(FileExistsError):
            bucket.fs.pipe_file(str(warehouse.directory / ".leases/1"), b"taken", mode="create")

    def generate_removed_files(data_files):
        writer.append_rows(Warehouse(warehouse.directory), "runs", pa.table({"number": [2]}))
        yield from data_files

    with lease.hold_lease(warehouse.directory), pytest.raises(CommitFailedError):
        writer.commit_files(warehouse, "runs", [], generate_removed_files(warehouse.list_files("runs")))


@for_each_store
def test_erasure_rewrites_every_version(bucket):
    warehouse = Warehouse(bucket / "erased [1]")
    for texts in (["a long secret", "kept"], ["a long secret", "new"]):
        writer.replace_rows(warehouse, "speeches", pa.table({"text": texts}))
    Redactor(warehouse, warehouse.connect()).delete_rows("speeches", "text = 'a long secret'")
    assert warehouse.connect_to_current_tables("speeches").sql("SELECT text FROM speeches").fetchall() == [("new",)]
    for version, expected_text in {1: "kept", 2: "new"}.items():
        [path] = warehouse.list_files("speeches", version)
        assert writer.read_file(path)["text"].to_pylist() == [expected_text]
        actions = pa.table(warehouse.open_table("speeches", version).get_add_actions())
        assert actions["size_bytes"].to_pylist() == [path.stat().st_size]
    path.unlink()
    assert not path.exists()


@pytest.mark.parametrize("bucket", ["gcs"], indirect=True)
@pytest.mark.parametrize("warehouse_class", [Warehouse, ReadOnlyWarehouse])
def test_repeated_queries_request_no_metadata_again(bucket, monkeypatch, warehouse_class):
    monkeypatch.setattr(thread_safe_file, "_METADATA_SECONDS", 1e12)
    warehouse = Warehouse(bucket / f"{warehouse_class.__name__} [1]")
    writer.append_rows(warehouse, "runs", pa.table({"number": [1]}))
    connection = warehouse_class(warehouse.directory).connect_to_current_tables("runs")
    with mock.patch.object(bucket.fs, "_request", wraps=bucket.fs._request) as send_request:
        assert connection.sql("SELECT number FROM runs").fetchall() == [(1,)]
    assert all("alt=media" in call.args[1] for call in send_request.call_args_list)


@for_each_store
def test_unresponsive_server_is_reported_in_one_line(bucket, monkeypatch, run_plenary):
    monkeypatch.setattr(paths, "ACCESS_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(type(bucket.fs), "cachable", False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        connection_string = f"AccountName=research;AccountKey={AZURE_KEY};BlobEndpoint={url}/research"
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection_string)
        [line] = run_plenary("status", "--warehouse", bucket / "silent", fails=True).splitlines()
    assert f"The server of {bucket}silent did not respond" in line


@pytest.mark.parametrize("bucket", ["gcs"], indirect=True)
def test_missing_google_credentials_are_reported_in_one_line(bucket, monkeypatch, run_plenary, tmp_path):
    # The endpoint stays that of the emulator.
    monkeypatch.setattr("ner.io.object_storage.gcs._get_emulator_url", lambda: None)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    [line] = run_plenary("status", "--warehouse", bucket / "denied", fails=True).splitlines()
    assert "missing.json was not found" in line and "GOOGLE_APPLICATION_CREDENTIALS" in line


@for_each_store
def test_missing_bucket_is_reported(bucket):
    directory = parse_path(f"{bucket}warehouse".replace("plenary", "missing"))
    with pytest.raises(ner.PlenaryError, match="does not exist"), acquire_write_lock(Warehouse(directory)):
        pass


@for_azure
@pytest.mark.parametrize(
    ("old", "new", "expected"), [(AZURE_KEY, "d3Jvbmc=", "authenticate"), ("research", "other", "account research")]
)
def test_wrong_azure_credentials_are_reported_in_one_line(bucket, monkeypatch, run_plenary, old, new, expected):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", bucket.fs.connection_string.replace(old, new))
    [line] = run_plenary("status", "--warehouse", bucket / "denied", fails=True).splitlines()
    assert line.startswith(f"plenary: {bucket}denied cannot be accessed") and expected in line


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("abfss://container/w", "CONTAINER@ACCOUNT.dfs.core.windows.net"),
        ("abfss://container@account.dfs.core.windows.net/w?sv=1&sig=SECRET", "AZURE_STORAGE_SAS_TOKEN"),
        ("gs://SECRET@bucket/w", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("hdfs://host/w", "s3://, gs:// or abfss://"),
    ],
)
def test_invalid_url_is_refused(url, expected):
    with pytest.raises(ner.PlenaryError, match=expected) as error_info:
        parse_path(url)
    assert "SECRET" not in str(error_info.value)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"AZURE_STORAGE_SAS_TOKEN": "?sig=1"}, {"account.auth.type": "SAS", "sas.fixed.token": "sig=1"}),
        ({"AZURE_STORAGE_ACCOUNT_KEY": "key"}, {"account.auth.type": "SharedKey", "account.key": "key"}),
    ],
)
def test_hadoop_gets_azure_credentials_unless_the_cluster_has_some(monkeypatch, variables, expected):
    monkeypatch.setattr("os.environ", variables)
    host = "account.dfs.core.windows.net"
    path = parse_path(f"abfss://container@{host}/w")
    expected_options = {f"fs.azure.{key}.{host}": value for key, value in expected.items()}
    assert path.build_hadoop_options(lambda _: False) == expected_options
    assert path.build_hadoop_options(f"fs.azure.account.key.{host}".__eq__) == {}
