"""Locate and check the Java runtime for Spark."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ner.errors import PlenaryError

# This is Spark's minimum, since a cluster or a container image determines the Java version.
MIN_JAVA_VERSION = 17
# On a machine without a supported Java, scripts/setup installs one here.
MANAGED_JAVA_PREFIX = Path(sys.prefix, "java")
MANAGED_JAVA_HOME = MANAGED_JAVA_PREFIX / "lib" / "jvm"


def require_java() -> str:
    """Return the output of `java -version`, or raise `PlenaryError` if Java is missing or too old."""
    if MANAGED_JAVA_HOME.exists():
        os.environ["JAVA_HOME"] = str(MANAGED_JAVA_HOME)
    java_home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(java_home, "bin") if java_home else None)
    output = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr if java else ""
    version_match = re.search(r'version "(\d+)', output)
    if not version_match or int(version_match[1]) < MIN_JAVA_VERSION:
        raise PlenaryError(f"Spark requires Java {MIN_JAVA_VERSION} or later: install a JDK and set JAVA_HOME to it.")
    return output
