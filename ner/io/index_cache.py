"""Store the indexes that derive from the bundled data in the user's cache, so that later processes only map them.

A decorator of this module declares each index. Its function takes only a `Language` and `Literal` parameters, so
`iterate_index_files` can enumerate all indexes. The directory is named after a hash of the data and of the code that
builds them. A file holds a checksum and plain data. If it is missing or corrupt, the index is built.
"""

import inspect
import json
import mmap
import shutil
import sys
import time
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, cached_property, lru_cache, wraps
from itertools import accumulate, product
from pathlib import Path
from typing import Any, cast, get_args

import babel
import platformdirs
import pycountry
from xxhash import xxh3_64, xxh3_64_digest, xxh3_64_intdigest

from ner.io.atomic import open_atomic_writer

_SOURCE_PACKAGES = ("annotation", "dictionary", "kb", "languages", "linking", "text")
_CHECKSUM_LENGTH = 8
# Several installed versions may share one cache.
_MAX_VERSION_COUNT = 4
_MAX_CACHED_KEYS = 100_000
_LOCK_TIMEOUT_SECONDS = 30
_IMPORT_TIME = time.time()
_json_decoder = json.JSONDecoder()
# Each declared function, with the one that returns its file's name and content.
_file_loaders: dict[Callable[..., object], Callable[..., tuple[str, memoryview]]] = {}
# Functions that may return a read-only copy of another machine's files. A Spark executor receives the driver's.
directory_finders: list[Callable[[], Path | None]] = []


class CachedMapping[V](Mapping[str, V]):
    """A mapping that is searched in `content`, a result of `encode`. `parse_value` converts a JSON value on first use.

    `content` has the number of keys, their sorted hashes, the offsets of their values, the values, and the keys.
    """

    def __init__(self, content: memoryview, parse_value: Callable[[Any], V] = lambda value: value) -> None:
        self._content, self._parse_value, count = content, parse_value, content[:8].cast("Q")[0]
        offsets_start, values_start = 8 + 8 * count, 12 + 12 * count
        self._hashes, self._offsets = content[8:offsets_start].cast("Q"), content[offsets_start:values_start].cast("I")
        self._values = content[values_start:]
        # The same as `get`, but a repeated lookup runs no Python code.
        self.find_value = lru_cache(_MAX_CACHED_KEYS)(self._find_value)

    @staticmethod
    def encode(mapping: Mapping[str, object]) -> bytes:
        import numpy as np
        from pydantic_core import to_json

        hashes = np.fromiter(map(_hash_key, mapping), np.uint64)
        # For many small values, `to_json` is several times faster than the standard library.
        values = np.fromiter(map(to_json, mapping.values()), object)[hashes.argsort()].tolist()
        offsets = array("I", accumulate(map(len, values), initial=0))
        header = array("Q", [len(values)]).tobytes() + np.sort(hashes).tobytes() + offsets.tobytes()
        return header + b"".join(values) + to_json(list(mapping))

    def map_values[T](self, parse_value: Callable[[V], T]) -> CachedMapping[T]:
        """Return the mapping of the same keys to the results of `parse_value`."""
        return CachedMapping(self._content, lambda value: parse_value(self._parse_value(value)))

    def __getitem__(self, key: str) -> V:
        if (value := self.find_value(key)) is None:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        return self.find_value(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._hashes)

    @cached_property
    def _keys(self) -> list[str]:
        return list(_decode_json(self._values[self._offsets[-1] :]))

    def _find_value(self, key: object) -> V | None:
        if not isinstance(key, str):
            return None
        index = bisect_left(self._hashes, key_hash := _hash_key(key))
        if index == len(self._hashes) or self._hashes[index] != key_hash:
            return None
        return self._parse_value(_decode_json(self._values[self._offsets[index] : self._offsets[index + 1]]))


def cache_as_bytes[**P](build_content: Callable[P, bytes]) -> Callable[P, memoryview]:
    """Declare an index that is stored as the result of `build_content`."""
    return _declare_index(build_content, bytes, memoryview)


def cache_as_json[**P, T](build_value: Callable[P, T]) -> Callable[P, T]:
    """Declare a small index that is parsed as a whole. Tuples are returned as lists."""
    return _declare_index(build_value, _encode_json, _decode_json)


def cache_as_mapping[**P, V](build_mapping: Callable[P, Mapping[str, V]]) -> Callable[P, CachedMapping[V]]:
    """Declare an index whose JSON values are parsed by key. Tuples are returned as lists."""
    return _declare_index(build_mapping, CachedMapping.encode, CachedMapping)


def iterate_index_files(languages: Sequence[object]) -> Iterator[tuple[str, memoryview]]:
    """Yield the name and content of the file of each declared index for `languages`, and build the missing ones."""
    # With the languages in the outer loop, the indexes of one language share their parsed sources.
    for position, language in enumerate(languages):
        for function, load_file in _file_loaders.items():
            choices = [get_args(parameter.annotation) for parameter in inspect.signature(function).parameters.values()]
            if position == 0 or not all(choices):
                yield from (load_file(*values) for values in product(*(choice or [language] for choice in choices)))


def get_index_directory() -> Path:
    """Return the directory of the cache files. Its name is their version."""
    return platformdirs.user_cache_path("plenary") / "indexes" / _hash_sources()


def _declare_index[**P, T, R](
    build_index: Callable[P, T], encode: Callable[[T], bytes], decode: Callable[[memoryview], R]
) -> Callable[P, R]:
    def load_file(*arguments: Any) -> tuple[str, memoryview]:
        codes = (getattr(argument, "code", argument) for argument in arguments)
        name = "-".join([f"{build_index.__module__}.{build_index.__name__}", *codes])
        return name, _load_file(name, lambda: encode(cast(Callable[..., T], build_index)(*arguments)))

    def load_index(*arguments: Any) -> R:
        return decode(load_file(*arguments)[1][_CHECKSUM_LENGTH:])

    _file_loaders[build_index] = load_file
    return cast(Callable[P, R], cache(wraps(build_index)(load_index)))


def _load_file(name: str, build_content: Callable[[], bytes]) -> memoryview:
    """Return the valid cache file `name`. Without one, call `build_content` and try to store its result."""
    path = get_index_directory() / name
    for directory in filter(None, (path.parent, *(find_directory() for find_directory in directory_finders))):
        if content := _map_file(directory / name):
            return content
    import filelock

    with ExitStack() as stack:
        # The workers of one machine need the same index at the same time, and only the first builds it.
        with suppress(OSError):
            _create_index_directory(path.parent)
            stack.enter_context(filelock.FileLock(path.with_name(f".{name}.lock"), _LOCK_TIMEOUT_SECONDS))
        if content := _map_file(path):
            return content
        data = build_content()
        data = xxh3_64_digest(data) + data
        # `plenary kb` rewrites data files after they were hashed, so `data` may belong to another version.
        with suppress(OSError):
            if all(source.stat().st_mtime <= _IMPORT_TIME for source in _list_sources()):
                with open_atomic_writer(path) as file:
                    file.write(data)
        return memoryview(data)


def _map_file(path: Path) -> memoryview | None:
    # An empty file raises ValueError.
    with suppress(OSError, ValueError), path.open("rb", buffering=0) as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False))
        if xxh3_64_digest(content[_CHECKSUM_LENGTH:]) == content[:_CHECKSUM_LENGTH]:
            return content
    return None


def _create_index_directory(directory: Path) -> None:
    if not directory.exists():
        versions = sorted(directory.parent.glob("*"), key=lambda version: -version.stat().st_mtime)
        for version in versions[_MAX_VERSION_COUNT - 1 :]:
            shutil.rmtree(version, ignore_errors=True)
        directory.mkdir(parents=True, exist_ok=True)


def _hash_key(key: str) -> int:
    return xxh3_64_intdigest(key.encode(errors="surrogatepass"))


def _encode_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _decode_json(content: memoryview) -> Any:
    return _json_decoder.raw_decode(str(content, "utf-8"))[0]


@cache
def _list_sources() -> list[Path]:
    root = Path(__file__).parents[1]
    directories = (entry for package in _SOURCE_PACKAGES for entry in (root / package).walk())
    paths = (directory / name for directory, _, names in directories for name in names if ".pyc" not in name)
    return [Path(__file__), root / "records.py", *sorted(paths, key=str)]


@cache
def _hash_sources() -> str:
    digest = xxh3_64(f"{sys.version} {sys.byteorder} {babel.__version__} {pycountry.__version__}".encode())
    for path in _list_sources():
        digest.update(path.name.encode())
        digest.update(path.read_bytes())
    return digest.hexdigest()
