import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest

from ner.io import index_cache
from ner.io.index_cache import CachedMapping, cache_as_json, cache_as_mapping
from ner.languages import Language


@pytest.fixture
def index_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(index_cache.platformdirs, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(index_cache, "_IMPORT_TIME", time.time())
    monkeypatch.setattr(index_cache, "_file_loaders", {})
    return tmp_path / "plenary" / "indexes"


def load_names(build_value, declare_index=cache_as_json):
    """Load one index as a new process would, and call `build_value` if it has no file."""

    def index_names():
        return build_value()

    return declare_index(index_names)()


def test_index_is_built_once(index_directory):
    load_names(lambda: {"ρωσια": [["Ρωσία", 1]], "ρωσια α": [2], "a\n": ""}, cache_as_mapping)
    mapping, keys = load_names(dict, cache_as_mapping), ("ρωσια", "a\n", "ρωσ", "\ud800", "", None)
    assert list(map(mapping.get, keys)) == [[["Ρωσία", 1]], "", None, None, None, None]
    assert [key for key in keys if key in mapping] == ["ρωσια", "a\n"]


def test_concurrent_workers_build_an_index_once(index_directory):
    def load_in_worker(worker_index):
        return load_names(lambda: time.sleep(0.1) or worker_index)

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(load_in_worker, range(3)))) == 1


def test_mapping_keeps_its_order_and_parses_each_value_on_first_use(index_directory):
    parsed_values = []
    mapping = load_names(lambda: {"ρ": ["a\nb"], "a": [2]}, cache_as_mapping)
    mapping = mapping.map_values(lambda value: parsed_values.append(value) or tuple(value))
    assert (list(mapping), mapping["ρ"], mapping["ρ"], mapping.get("b")) == (["ρ", "a"], ("a\nb",), ("a\nb",), None)
    assert parsed_values == [["a\nb"]]


@pytest.mark.parametrize("key_count", [0, 1, 1000])
def test_mapping_equals_its_source(key_count):
    expected = {f"ρ{number}": [number] * (number % 3) for number in range(key_count)}
    mapping = CachedMapping(memoryview(CachedMapping.encode(expected)))
    assert mapping == expected and len(mapping) == key_count and f"ρ{key_count}" not in mapping


def test_another_machine_builds_no_index_that_it_has_received(index_directory, tmp_path, monkeypatch):
    calls, languages = [], [Language.from_code("de"), Language.from_code("pl")]

    @cache_as_json
    def index_aliases(language: Language, kind: Literal["core", "source"]):
        calls.append(kind)
        return [language.code, kind]

    load_names(list)
    files = list(index_cache.iterate_index_files(languages))
    for name, content in files:
        (tmp_path / name).write_bytes(content)
    monkeypatch.setattr(index_cache.platformdirs, "user_cache_path", lambda _: tmp_path / "executor-cache")
    monkeypatch.setattr(index_cache, "directory_finders", [lambda: tmp_path])
    assert index_aliases(languages[1], "source") == ["pl", "source"]
    assert (len(files), len(calls)) == (5, 4)


@pytest.mark.parametrize("length", [0, 10])
def test_truncated_file_is_replaced(index_directory, length):
    load_names(lambda: ["first"])
    [path] = index_directory.glob("*/*index_names")
    path.write_bytes(path.read_bytes()[:length])
    assert load_names(lambda: ["second"]) == load_names(list) == ["second"]


def test_index_is_built_in_memory_if_cache_is_not_writable(index_directory):
    index_directory.parent.write_text("a file, not a directory")
    assert load_names(lambda: ["first"]) == ["first"]


def test_each_version_has_its_own_index_and_old_versions_are_deleted(index_directory, monkeypatch):
    for version in "abcdef":
        monkeypatch.setattr(index_cache, "_hash_sources", version.upper)
        assert load_names(version.lower) == version
    assert len(list(index_directory.iterdir())) == 4


def test_index_is_not_stored_if_sources_changed_after_import(index_directory, monkeypatch):
    monkeypatch.setattr(index_cache, "_IMPORT_TIME", 0)
    assert load_names(lambda: ["first"]) == ["first"]
    assert not list(index_directory.glob("*/*index_names"))
