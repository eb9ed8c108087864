"""Train the classifier of policy areas on the data in DATA_DIRECTORY, and replace the bundled weights."""

import argparse
from pathlib import Path

import numpy as np

from ner.io.atomic import open_atomic_writer
from ner.speeches.policy_areas import WEIGHTS_FILE
from ner.training.policy_areas import datasets, student
from ner.training.policy_areas.examples import build_examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="has the subdirectories corpora, gazetteers and gold")
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE, help="the file to write (default: %(default)s)")
    arguments = parser.parse_args()
    # The development titles are read only to exclude the agenda titles that resemble them.
    test_titles = [title for title, _ in datasets.read_voted_titles(arguments.data_directory, "dev")]
    voted_titles = datasets.read_voted_titles(arguments.data_directory, "train")
    examples = build_examples(arguments.data_directory, voted_titles, test_titles)
    features = student.build_features(examples)
    weights = student.fit_weights(examples, features)
    with open_atomic_writer(arguments.out) as file:
        np.savez_compressed(
            file, features=np.frombuffer("\n".join(features.names).encode(), np.uint8), allow_pickle=False, **weights
        )


if __name__ == "__main__":
    main()
