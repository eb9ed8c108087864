"""If this machine has no Java that Spark can use, install conda-forge's OpenJDK into the virtual environment."""

import asyncio
import base64
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

from ner.errors import PlenaryError
from ner.pipeline.spark.java import MANAGED_JAVA_HOME, MANAGED_JAVA_PREFIX, MIN_JAVA_VERSION, require_java

JAVA_RELEASE = 25
# OpenJDK's other dependencies are for graphics and audio.
REQUIRED_PACKAGES = {"openjdk", "libzlib", "libgcc", "libstdcxx", "libcxx"}


async def install_java(cache_directory):
    import rattler

    gateway = rattler.Gateway(cache_dir=cache_directory)
    specs, virtual_packages = [f"openjdk {JAVA_RELEASE}.*"], rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=virtual_packages)
    records = [record for record in records if record.name.normalized in REQUIRED_PACKAGES]
    await rattler.install(records, MANAGED_JAVA_PREFIX, cache_dir=cache_directory, show_progress=sys.stderr.isatty())


def import_system_certificates():
    """Add the system's CA certificates to Java's trust store, so that it can download jars through a TLS proxy."""
    keytool = MANAGED_JAVA_HOME / "bin" / "keytool"
    store_options = ["-cacerts", "-storepass", "changeit", "-noprompt"]
    trusted_certificates = b"".join(subprocess.check_output([keytool, "-list", "-rfc", *store_options]).split())
    for index, certificate in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True)):
        if base64.b64encode(certificate) not in trusted_certificates:
            # A failure is ignored, since Java cannot use a certificate that it cannot parse.
            command = [keytool, "-importcert", "-alias", f"machine-{index}", *store_options]
            subprocess.run(command, input=certificate, capture_output=True, check=False)


try:
    require_java()
except PlenaryError:
    print(
        f"This machine has no Java {MIN_JAVA_VERSION} or later. Installing one into {MANAGED_JAVA_PREFIX}.",
        file=sys.stderr,
    )
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "py-rattler>=0.15"], check=True)
    with tempfile.TemporaryDirectory(dir=sys.prefix) as temporary_directory:
        asyncio.run(install_java(Path(temporary_directory)))
    import_system_certificates()
    # The link puts Java on PATH for spark-submit when the environment is active.
    link = Path(sys.prefix, "bin", "java")
    link.unlink(missing_ok=True)
    link.symlink_to(MANAGED_JAVA_HOME / "bin" / "java")
    require_java()
