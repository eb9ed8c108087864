"""Post-processing of transcripts as text: noise removal, name repair, spelling and speaker identification."""
