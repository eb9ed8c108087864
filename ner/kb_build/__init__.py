"""Generate the learned aliases, the gazetteer and the word factors from reference corpora."""
