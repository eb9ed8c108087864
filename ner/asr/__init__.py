"""Automatic speech recognition: audio decoding, voice activity detection, recognisers and diarization."""
