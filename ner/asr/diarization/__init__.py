"""Speaker diarization. Speaker embeddings stay in memory; only the speaker turns are stored."""

# Increment this when a change in the clustering or the network must be applied to stored recordings.
DIARIZATION_VERSION = "1"
