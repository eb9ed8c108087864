"""Domain-independent input and output: paths, files, tables, XML and HTTP."""
