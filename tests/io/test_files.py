"""Compressed files that the readers do not support."""

import bz2
import gzip
import lzma
from compression import zstd

import pytest

_CONTENT = b'{"text": "We visited Paris."}\n' * 20


@pytest.mark.parametrize(
    ("name", "module", "kind"),
    [("a.jsonl.xz", lzma, "xz"), ("a.csv.bz2", bz2, "bzip2"), ("a.txt.zst", zstd, "zstd"), ("a.jsonl", gzip, "gzip")],
)
def test_unsupported_compression_is_named(run_plenary, write_file, name, module, kind):
    path = write_file(name, module.compress(_CONTENT))
    for arguments in (["tag", path, "--without", "stance"], ["dictionary", "show", path]):
        stderr = run_plenary(*arguments, fails=True)
        assert f"is compressed with {kind}" in stderr
        assert "UTF-8" not in stderr
