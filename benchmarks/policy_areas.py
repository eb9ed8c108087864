"""Measure the accuracy of the classifier of policy areas, on titles and sittings that it was not trained on.

python benchmarks/policy_areas.py DATA_DIRECTORY
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from ner.speeches.policy_areas import NO_AREA, load_classifier
from ner.speeches.policy_areas.features import strip_title
from ner.training.policy_areas import datasets


def print_accuracy(name, examples):
    """Print the accuracy on `examples` of (title, text, label). The record's committee is not passed on."""
    outcomes = [(load_classifier().classify_debate(title, text) or NO_AREA) == label for title, text, label in examples]
    print(f"| {name} | {len(outcomes):,} | {mean(outcomes):.3f} |")


def measure_debates(name, labelled_debates):
    print_accuracy(f"{name}: title", [(debate.title, "", label) for debate, label in labelled_debates])
    print_accuracy(
        f"{name}: title and text", [(debate.title, debate.sample_text(), label) for debate, label in labelled_debates]
    )
    speeches = [(speech, label) for debate, label in labelled_debates for speech in debate.speeches[1::10]]
    print_accuracy(
        f"{name}: one speech",
        [("", speech.text[:2400], label) for speech, label in speeches if speech.speaker_role != "chair"],
    )


def main(data_directory):
    voted_titles = datasets.read_voted_titles(data_directory, "dev")
    print_accuracy("Voted texts of 2023", [(strip_title(title), "", label) for title, label in voted_titles])
    debates = [debate for debate in datasets.read_debates(data_directory) if debate.title]
    seen_titles = {debate.title for debate in debates if datasets.is_training_date(debate.speeches[0].date)}
    recent_debates = [
        debate for debate in debates if debate.speeches[0].date.year == 2023 and debate.title not in seen_titles
    ]
    older_debates = [
        debate for debate in debates if debate.speeches[0].date.year < 2012 and debate.title not in seen_titles
    ]
    labels = {}
    for name, selection, find_label in (
        ("Reports of 2004 to 2011", older_debates, datasets.find_record_label),
        ("Reports of 2023", recent_debates, datasets.find_record_label),
        ("Other debates of 2023", recent_debates, lambda debate: datasets.find_title_label(debate.title)),
    ):
        labelled_debates = [
            (debate, label) for debate in selection if (label := find_label(debate)) not in (None, NO_AREA)
        ]
        measure_debates(name, labelled_debates)
        labels |= {debate.title: label for debate, label in labelled_debates}
    examples_by_language = defaultdict(set)
    for date, titles in datasets.read_parallel_titles(data_directory):
        if date.year == 2023 and (label := labels.get(strip_title(titles["en"]))):
            for language, title in titles.items():
                examples_by_language[language].add((strip_title(title), "", label))
    for language, examples in sorted(examples_by_language.items()):
        print_accuracy(f"Titles of 2023 in {language}", examples)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
