"""Model training: the methods in `methods`, and the data preparation and training loop that they share."""
