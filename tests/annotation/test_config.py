"""The versions that determine which stored rows are stale."""

from ner.annotation.config import AnnotatorConfig


def test_corrections_change_only_the_corrections_version(write_file):
    default_config = AnnotatorConfig()
    corrected_config = default_config.load_corrections(
        write_file("links.csv", "action,name,target\nalias,Berlaymont,Commission\n")
    )
    assert default_config.compute_dictionary_version("de") == corrected_config.compute_dictionary_version("de")
    assert default_config.compute_linking_version() == corrected_config.compute_linking_version()
    assert default_config.corrections.version != corrected_config.corrections.version


def test_a_user_dictionary_changes_the_dictionary_version(write_file):
    config = AnnotatorConfig.from_arguments(dictionaries=[write_file("names.csv", "name,type\nOrlen,ORG\n")])
    assert config.compute_dictionary_version("de") != AnnotatorConfig().compute_dictionary_version("de")
