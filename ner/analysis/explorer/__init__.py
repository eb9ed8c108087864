"""The explorer's back end: request parsing, the query for each view, and the loopback HTTP server."""
