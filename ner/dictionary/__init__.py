"""Building, storing and matching dictionaries of names."""
