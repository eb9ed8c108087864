"""The accuracy of the senses of locations' names, on the model-labelled mentions of the held-out sittings.

python benchmarks/senses.py WAREHOUSE CORPORA
"""

import sys
from collections import defaultdict
from pathlib import Path

from ner.kb.senses import load_senses
from ner.kb_build.sense_examples import read_labelled_mentions
from ner.kb_build.speech_texts import read_speech_texts
from ner.linking.senses import predict_sense

LANGUAGES_BY_GROUP = {
    "English": "en",
    "Other Germanic": "da de nl sv",
    "Romance": "es fr it pt ro",
    "Slavic": "bg cs hr pl sk sl",
    "Other languages": "el et fi ga hu lt lv mt",
}


def print_scores(speeches):
    group_by_language = {code: group for group, codes in LANGUAGES_BY_GROUP.items() for code in codes.split()}
    outcomes = defaultdict(list)
    for mention in read_labelled_mentions(speeches):
        predicted_sense, _ = predict_sense(mention.location_id, mention.context.extract_features())
        for sense, ids in load_senses().ids_by_sense.items():
            if mention.speech.is_held_out and mention.location_id in ids:
                for group in ("All", group_by_language[mention.speech.language]):
                    outcomes[sense, group].append((mention.sense == sense, predicted_sense == sense))
    print("| Sense | Languages | Mentions | Labelled | Predicted | Accuracy | Precision | Recall |")
    for (sense, group), pairs in sorted(outcomes.items()):
        labelled_count, predicted_count = map(sum, zip(*pairs, strict=True))
        true_count = pairs.count((True, True))
        accuracy = (true_count + pairs.count((False, False))) / len(pairs)
        ratios = accuracy, true_count / max(predicted_count, 1), true_count / max(labelled_count, 1)
        cells = sense, group, len(pairs), labelled_count, predicted_count, *(f"{ratio:.0%}" for ratio in ratios)
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    print_scores(read_speech_texts(*map(Path, sys.argv[1:])))
