"""The check of the Java version."""

import pytest

from ner import PlenaryError
from ner.pipeline.spark import java


@pytest.mark.parametrize(
    ("version", "is_accepted"),
    [("1.8.0_452", False), ("11.0.27", False), ("17.0.15", True), ("21", True), ("25", True)],
)
def test_only_java_versions_that_spark_supports_are_accepted(version, is_accepted, write_file, tmp_path, monkeypatch):
    write_file("bin/java", f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n").chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr(java, "MANAGED_JAVA_HOME", tmp_path / "missing")
    if is_accepted:
        assert version in java.require_java()
    else:
        with pytest.raises(PlenaryError, match="Java 17 or later"):
            java.require_java()
