"""Text cleaning, normalization, language detection, sentence splitting and tokenization."""
