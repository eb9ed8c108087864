"""Tests of atomic creation of files and cache directories."""

import pytest

from ner.io.atomic import open_atomic_writer
from ner.io.cache import get_or_create_cache_directory


def test_failed_write_preserves_the_target_and_deletes_the_temporary_file(write_file, tmp_path):
    target_path = write_file("a.csv", "old")
    with pytest.raises(KeyboardInterrupt), open_atomic_writer(target_path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "old"}


def test_cache_directory_is_created_atomically_and_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def fail_after_partial_write(directory):
        (directory / "incomplete").mkdir(parents=True)
        raise OSError

    with pytest.raises(OSError):
        get_or_create_cache_directory("model", fail_after_partial_write)
    assert not list(tmp_path.glob("*/*/incomplete"))
    get_or_create_cache_directory("model", lambda directory: (directory / "complete").mkdir(parents=True))
    cache_directory = get_or_create_cache_directory("model", fail_after_partial_write)
    assert [path.name for path in cache_directory.iterdir()] == ["complete"]
