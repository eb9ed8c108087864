"""Train the classifier of policy areas: `python -m ner.training.policy_areas DATA_DIRECTORY`."""
