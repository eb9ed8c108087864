"""The `plenary dictionary` subcommand."""

import argparse
import sys
from collections import Counter

from ner.analysis.rendering import WRITERS, write_csv, write_table
from ner.cli import options
from ner.errors import PlenaryError
from ner.extras import require_extra

_SOURCE_HELP = (
    "a file or directory, core, or wikidata:meps, :parties, :agencies or :office-holders; "
    "the prefix TYPE= or unknown= sets the type"
)


def register_subcommand(subparsers: options.Subparsers) -> None:
    parser = options.add_subcommand(subparsers, "dictionary", "build, merge, inspect and compare dictionaries")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    summary = "merge sources into one dictionary file, pruned for a corpus"
    build = options.add_subcommand(actions, "build", summary, _build_dictionary)
    build.add_argument("sources", nargs="+", metavar="SOURCE", help=_SOURCE_HELP)
    build.add_argument("--out", required=True, type=options.parse_local_path, metavar="FILE.parquet")
    build.add_argument("--corpus", action="append", metavar="INPUT", help="a warehouse or text to prune by; repeatable")
    build.add_argument("--language", default="en", help="of the corpus (default: en)")
    build.add_argument("--mine", action="store_true", help="add the corpus's quality phrases as unknown, on Spark")
    build.add_argument("--min-count", type=int, default=3, metavar="N", help="for a mined phrase (default: 3)")

    summary = "print a dictionary's version and its counts, or its entries"
    show = options.add_subcommand(actions, "show", summary, _show_dictionary)
    show.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)
    show.add_argument("--find", nargs="?", const="", metavar="TEXT", help="list the entries [whose name contains TEXT]")
    options.add_format_option(show)

    summary = "list the entries that only one of two dictionaries has"
    compare = options.add_subcommand(actions, "compare", summary, _compare_dictionaries)
    compare.add_argument("old", metavar="OLD")
    compare.add_argument("new", metavar="NEW")
    options.add_format_option(compare)
    for action_parser in (build, show, compare):
        options.add_encoding_option(action_parser)


def _build_dictionary(arguments: argparse.Namespace) -> None:
    from ner.dictionary.entries import Dictionary
    from ner.dictionary.pruning import DroppedEntry, prune_dictionary
    from ner.dictionary.sources.loading import read_dictionaries
    from ner.training.corpus import Corpus

    if arguments.out.suffix != ".parquet":
        raise PlenaryError(f"--out {arguments.out} must end in .parquet, because a dictionary is a Parquet file.")
    if arguments.mine and not arguments.corpus:
        raise PlenaryError("--mine requires --corpus.")
    if arguments.mine:
        require_extra("training", "Mining phrases")
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    dictionary = Dictionary.merge(read_dictionaries(arguments.sources))
    if arguments.corpus:
        corpus = Corpus.find(arguments.corpus, language=arguments.language, seed=0)
        dictionary, dropped = prune_dictionary(dictionary, corpus.read_sentences(options.sample_on_spark))
        report_path = arguments.out.with_suffix(".dropped.csv")
        with report_path.open("w", encoding="utf-8-sig", newline="") as file:
            write_csv(DroppedEntry._fields, dropped, file)
        write_table(("dropped as", "names"), Counter(entry.reason for entry in dropped).most_common(), sys.stdout)
        print(f"{report_path} lists each dropped name with its evidence.\n")
        if arguments.mine:
            from ner.pipeline.training_corpus import mine_phrases

            dictionary = Dictionary.merge([dictionary, mine_phrases(corpus, dictionary, min_count=arguments.min_count)])
    dictionary.save(arguments.out)
    print(f"Wrote {len(dictionary):,} names to {arguments.out}, version {dictionary.version}.")


def _show_dictionary(arguments: argparse.Namespace) -> None:
    from ner.dictionary.entries import Entry
    from ner.dictionary.sources.loading import read_dictionary

    dictionary, write_rows = read_dictionary(arguments.source), WRITERS[arguments.format]
    if arguments.find is None:
        counts = Counter((entry.source, entry.type or "unknown") for entry in dictionary)
        rows = ((dictionary.version, *key, count) for key, count in sorted(counts.items()))
        write_rows(("version", "source", "type", "names"), rows, sys.stdout)
    else:
        query = arguments.find.casefold()
        matches = (entry for entry in dictionary if query in f"{entry.name}\n{entry.entity_name or ''}".casefold())
        write_rows(Entry._fields, matches, sys.stdout)


def _compare_dictionaries(arguments: argparse.Namespace) -> None:
    from ner.dictionary.entries import Entry
    from ner.dictionary.sources.loading import read_dictionary

    # The key excludes `source`, because an edited list is usually saved under a different file name.
    old_entries = {entry._replace(source=""): entry for entry in read_dictionary(arguments.old)}
    new_entries = {entry._replace(source=""): entry for entry in read_dictionary(arguments.new)}
    rows = [("removed", *entry) for key, entry in old_entries.items() if key not in new_entries]
    rows += [("added", *entry) for key, entry in new_entries.items() if key not in old_entries]
    WRITERS[arguments.format](("change", *Entry._fields), rows, sys.stdout)
