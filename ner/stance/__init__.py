"""Score the speaker's attitude to each name. A model reads a sentence in which every name is masked."""
