"""The taggers of the baseline methods. They are imported only to train or load a model of their kind."""
