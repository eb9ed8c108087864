"""The package version. The build reads it from here, so it needs no installed metadata and works from an archive."""

VERSION = "0.3.0"
