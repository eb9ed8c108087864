"""Measure linking on three corpora of real debates, and on news with human-annotated links.

python benchmarks/linking.py REFERENCE [PART...] [--workspace DIR] [--seed N]

The sittings of 2026 are only tagged. Each other corpus gets a warehouse in the workspace, which later calls update.
"""

import json
import lzma
import random
import re
import runpy
import subprocess
import time
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd
import report
from titles import ACT_PATTERN, build_title_dataset

import ner
from ner.evaluation import scores
from ner.evaluation.readers import read_labelled_sentences
from ner.kb_build.registry import HELD_OUT_DATES_SQL
from ner.linking.linker import LINK_PASSES
from ner.pipeline.run import run_pipeline
from ner.text.tokens import batch_texts, tokenize_texts
from ner.warehouse.settings import Settings

EARLIER_CORPUS, RECENT_CORPUS = "2004 to 2011", "2021 to 2023"
# The earlier debates contain only family names, so they need a list of members.
INPUTS_BY_CORPUS = {
    EARLIER_CORPUS: ["corpora/europarl-en/*/*.txt", "gazetteers/meps/meps_all_utf8.csv"],
    RECENT_CORPUS: ["corpora/ep-cre-2021-2023/*.gz"],
}
ENTITY_TYPES = ("PER", "ORG", "LOC", "MISC")
# A pattern for each family name in the corpus's languages, which excludes namesakes and other words.
LEADER_PATTERNS = {
    EARLIER_CORPUS: {
        "José Manuel Barroso": "Barroso", "Angela Merkel": "Merkel", "Vladimir Putin": "Putin",
        "Nicolas Sarkozy": "Sarkozy", "Barack Obama": "Obama", "Silvio Berlusconi": "Berlusconi",
        "Tony Blair": "Blair\\b(?!.House)", "Alexander Lukashenko": "Lukashenk", "Catherine Ashton": "Ashton",
        "Herman Van Rompuy": "Rompuy", "Jacques Barrot": "Barrot", "Viviane Reding": "Reding", "Olli Rehn": "Rehn",
        "Jean-Claude Trichet": "Trichet", "Robert Mugabe": "Mugabe", "Jean-Claude Juncker": "Juncker",
        "Javier Solana": "Solana", "Charlie McCreevy": "McCreevy", "Peter Mandelson": "Mandelson",
        "Günter Verheugen": "Verheugen", "Franco Frattini": "Frattini", "Joaquín Almunia": "Almunia",
        "Michel Barnier": "Barnier", "Andris Piebalgs": "Piebalgs", "Stavros Dimas": "Dimas",
        "Dmitry Medvedev": "Medvedev", "Mahmoud Ahmadinejad": "Ahmadinejad", "Viktor Yanukovych": "Yanukov",
        "José Luis Rodríguez Zapatero": "Zapatero", "Muammar Gaddafi": "Gaddafi",
    },
    RECENT_CORPUS: {
        "Vladimir Putin": "Putin|Poutine|Poetin|Putyin|Путин|Πούτιν", "Ursula von der Leyen": "Leyen|Лайен|Λάιεν",
        "Josep Borrell": "Borrell|Борел|Μπορέλ", "Viktor Orbán": "Orb[aá]n|Орбан|Όρμπαν", "Joe Biden": "Biden|Байдън",
        "Alexander Lukashenko": "[LŁ]o?uka(?:sh|sch|sz|š|ch)en[kc]|Лукашенко|Λουκασένκο", "Emmanuel Macron": "Macron",
        "Recep Tayyip Erdoğan": "Erdo[gğ]an|Ердоган|Ερντογάν", "Volodymyr Zelenskyy": "[ZS]e[lł]e[nń]sk|Зеленски",
        "Donald Trump": "Trump|Тръмп|Τραμπ", "Angela Merkel": "Merkel", "Didier Reynders": "Reynders",
        "Frans Timmermans": "Timmermans", "Thierry Breton": "Breton\\b", "Mario Draghi": "Draghi",
        "Olaf Scholz": "(?<!Helmut )Scholz", "Mateusz Morawiecki": "Morawieck", "Janez Janša": "Janš",
        "Christine Lagarde": "Lagarde", "Valdis Dombrovskis": "Dombrovsk", "Margrethe Vestager": "Vestager",
        "Věra Jourová": "Jourov", "Stella Kyriakides": "Kyriakid", "Paolo Gentiloni": "Gentiloni",
        "Maroš Šefčovič": "[ŠS]ef[čc]ovi[čc]", "Olivér Várhelyi": "V[aá]rhelyi", "Giorgia Meloni": "Meloni",
        "Jair Bolsonaro": "Bolsonar", "Xi Jinping": "Jinping", "Mark Rutte": "Rutte",
    },
}  # fmt: skip
# The mentions outside the 20 most frequent entities. No list or rule was derived from the held-out sittings.
RARE_MENTIONS_QUERY = f"""
    SELECT *, coalesce(entity_id NOT LIKE 'name:%', false) AS has_registry_id,
        date IN ({HELD_OUT_DATES_SQL}) AS is_held_out
    FROM entity_mentions
    WHERE entity_key NOT IN (SELECT entity_key FROM entity_counts ORDER BY mentions DESC LIMIT 20)
"""
SAMPLE_SIZE = 100


@cache
def build_warehouse(reference_directory, workspace, corpus):
    directory = workspace / corpus.replace(" ", "-")
    inputs = [str(reference_directory / "data" / pattern) for pattern in INPUTS_BY_CORPUS[corpus]]
    run_pipeline(Settings(warehouse=directory, inputs=inputs, without=("stance",)))
    return directory


def fetch_rows(arguments, corpus, query):
    warehouse = build_warehouse(arguments.reference, arguments.workspace, corpus)
    return list(ner.sql(query, warehouse).itertuples(index=False))


def print_leader_recall(arguments):
    for corpus, patterns in LEADER_PATTERNS.items():
        speeches = fetch_rows(arguments, corpus, "SELECT speech_id, text FROM counted_speeches")
        query = " UNION ALL ".join(
            f"SELECT '{name}', speech_id, start_char, end_char FROM mentions_of('{name}')" for name in patterns
        )
        linked_offsets = {
            (name, speech_id, offset)
            for name, speech_id, start, end in fetch_rows(arguments, corpus, query)
            for offset in range(start, end)
        }
        linked_counts, total_counts = Counter(), Counter()
        for name, pattern in patterns.items():
            for speech_id, text in speeches:
                for match in re.finditer(pattern, text):
                    total_counts.update((name, "All"))
                    if (name, speech_id, match.start()) in linked_offsets:
                        linked_counts.update((name, "All"))
        rows = [
            (name, linked_counts[name], total_counts[name], f"{linked_counts[name] / total_counts[name]:.1%}")
            for name in (*patterns, "All")
        ]
        report.print_table(f"Leaders, {corpus}", ("Person", "In mentions_of", "Family name in the text", "Ratio"), rows)


def print_link_ratios(arguments):
    rows = []
    for corpus in INPUTS_BY_CORPUS:
        for sittings, condition in (("All", "true"), ("Held out", "is_held_out")):
            for id_kind, has_id in (("Any", "entity_id IS NOT NULL"), ("From the registry", "has_registry_id")):
                query = f"SELECT type, avg(({has_id})::int) FROM ({RARE_MENTIONS_QUERY}) WHERE {condition} GROUP BY 1"
                ratios = dict(fetch_rows(arguments, corpus, query))
                rows.append((corpus, sittings, id_kind, *(f"{ratios[type_]:.1%}" for type_ in ENTITY_TYPES)))
    header = ("Corpus", "Sittings", "Id", *ENTITY_TYPES)
    report.print_table("Mentions with an id, outside the 20 most frequent entities", header, rows)


def print_link_sample(arguments):
    """Print random links of each type from the held-out sittings, for review."""
    query = f"""
        SELECT type, year, sentence, start_char - sentence_start, text, entity FROM ({RARE_MENTIONS_QUERY})
        WHERE is_held_out AND entity_id IS NOT NULL ORDER BY speech_id, start_char
    """
    links = [link for corpus in INPUTS_BY_CORPUS for link in fetch_rows(arguments, corpus, query)]
    for type_ in ENTITY_TYPES:
        sample = random.Random(arguments.seed).sample([link for link in links if link.type == type_], SAMPLE_SIZE)
        rows = []
        for _, year, sentence, offset, text, entity in sample:
            excerpt = f"{sentence[:offset][-40:]}[{text}]{sentence[offset + len(text) :][:30]}"
            rows.append((year, " ".join(excerpt.split()), entity))
        report.print_table(type_, ("Year", "Mention", "Entity"), rows)


def tag_latest_sittings(reference_directory):
    """Return one row per mention outside the 20 most frequent entities in the output of `plenary tag` for 2026."""
    speeches = lzma.decompress((reference_directory / "data/corpora/ep-2026/speeches.jsonl.xz").read_bytes())
    command = ["plenary", "tag", "-", "--without", "stance"]
    output = subprocess.run(command, input=speeches, stdout=subprocess.PIPE, check=True).stdout
    mentions = pd.DataFrame(
        mention | {"date": json.loads(speech)["date"]}
        for speech, result in zip(speeches.splitlines(), output.splitlines(), strict=True)
        for mention in json.loads(result)["entities"]
    )
    keys = mentions.entity_id.fillna("name:" + mentions.entity_name.fillna(mentions.text).str.lower())
    # No list or rule was derived from a sitting whose day of the month is divisible by 4.
    is_held_out = pd.to_datetime(mentions.date).dt.day % 4 == 0
    mentions = mentions.assign(is_listed=~keys.str.startswith("name:"), is_held_out=is_held_out)
    return mentions[~keys.isin(keys.value_counts().index[:20])]


def print_latest_link_ratios(arguments):
    mentions, rows = tag_latest_sittings(arguments.reference), []
    subsets = {
        "All": mentions,
        "Development": mentions.query("~is_held_out"),
        "Held out": mentions.query("is_held_out"),
    }
    for sittings, subset in subsets.items():
        ratios = [subset.is_listed[subset.type == type_].mean() for type_ in ENTITY_TYPES]
        ratios.append(subset.wikidata_id[subset.type != "MISC"].notna().mean())
        rows.append((sittings, len(subset), *(f"{ratio:.1%}" for ratio in ratios)))
    header = ("Sittings", "Mentions", *ENTITY_TYPES, "Wikidata id, without MISC")
    report.print_table("Mentions of 2026 with a listed id, outside the 20 most frequent entities", header, rows)


def print_missing_groups(arguments):
    query = """
        SELECT sum(if(political_group IS NULL, word_count, 0)) / sum(word_count) FROM counted_speeches WHERE is_member
    """
    rows = [
        (corpus, f"{ratio:.2%}") for corpus in INPUTS_BY_CORPUS for (ratio,) in fetch_rows(arguments, corpus, query)
    ]
    report.print_table("Members' words with no group", ("Corpus", "Ratio"), rows)


def print_news_scores(arguments):
    compute_link_f1 = runpy.run_path(str(arguments.reference / "tools/score.py"))["link_f1"]
    annotator, all_gold_rows, predictions, f1_by_language = ner.load(stance=False), [], {}, {}
    for language in ("bg", "cs", "pl", "sl"):
        content = (arguments.reference / f"data/gold/languages/names-{language}.jsonl").read_text(encoding="utf-8")
        gold_rows = [row | {"id": (language, row["id"])} for row in map(json.loads, content.splitlines())]
        for row, mentions in zip(gold_rows, annotator.tag([row["text"] for row in gold_rows], language), strict=True):
            predictions[row["id"]] = [mention._asdict() for mention in mentions]
        all_gold_rows += gold_rows
        f1_by_language[language] = compute_link_f1(gold_rows, predictions)
    f1_by_language["together"] = compute_link_f1(all_gold_rows, predictions)
    report.print_table("link_f1", f1_by_language, [f1_by_language.values()])


def omit_pass(annotator, pass_name):
    """Return a copy of `annotator` that skips the linking pass `pass_name`."""
    return replace(annotator, link_passes=[link_pass for link_pass in LINK_PASSES if link_pass.name != pass_name])


def tag_titles(annotator, texts):
    # The gold labels start at the act type, so they exclude the "European" of "European Convention on…".
    return [
        [
            mention._replace(start=mention.start + act.start())
            for mention in mentions
            if (act := ACT_PATTERN.search(mention.text))
        ]
        for mentions in annotator.tag(texts, "en")
    ]


def tag_laws(annotator, texts):
    results = annotator.tag(texts, "en")
    return [[mention for mention in mentions if mention.subtype in ("legislation", "treaty")] for mentions in results]


def print_title_scores(arguments):
    """Score the default annotator without and with the pass `act_title`."""
    annotators = {"without": omit_pass(ner.load(stance=False), "act_title"), "with": ner.load(stance=False)}
    _, _, test_titles = build_title_dataset(arguments.reference / "data")
    datasets = {
        "Long titles": (test_titles, tag_titles),
        "laws": (read_labelled_sentences(arguments.reference / "data/gold/laws.jsonl"), tag_laws),
    }
    rows = []
    for name, (gold, tag_texts) in datasets.items():
        for variant, annotator in annotators.items():
            predictions = scores.predict_labels(partial(tag_texts, annotator), gold)
            scores_by_type = scores.compute_scores(scores.unify_types(gold), scores.unify_types(predictions))
            *metrics, support = scores_by_type["micro"]
            rows.append((name, variant, *(f"{metric:.3f}" for metric in metrics), support))
    report.print_table("Titles of acts", ("Set", "Rules", *scores.Score._fields), rows)


def print_linking_time(arguments):
    """Measure CPU time on the held-out sittings, after one warm-up text per language."""
    annotator, rows = ner.load(stance=False), []
    query = f"""
        SELECT language, list(text) FROM counted_speeches WHERE is_tagged AND date IN ({HELD_OUT_DATES_SQL}) GROUP BY 1
    """
    for corpus in INPUTS_BY_CORPUS:
        seconds = Counter()
        for language, texts in fetch_rows(arguments, corpus, query):
            annotator.tag([max(texts, key=len)], language)
            for batch in batch_texts(texts):
                start_time, tokens = time.process_time(), tokenize_texts(batch)
                spans, labels = annotator.find_spans(tokens, language), annotator.find_labels(tokens, language)
                link_start_time = time.process_time()
                annotator.build_mentions(tokens, language, spans, labels)
                seconds.update(tagging=link_start_time - start_time, linking=time.process_time() - link_start_time)
        rows.append((corpus, f"{seconds['linking'] / seconds.total():.1%}"))
    report.print_table("Merging and linking, as a fraction of tagging", ("Corpus", "Ratio"), rows)


PARTS = {
    "leaders": print_leader_recall,
    "shares": print_link_ratios,
    "latest": print_latest_link_ratios,
    "links": print_link_sample,
    "groups": print_missing_groups,
    "news": print_news_scores,
    "long_titles": print_title_scores,
    "speed": print_linking_time,
}

if __name__ == "__main__":
    arguments = report.parse_arguments(__doc__, PARTS, workspace=Path("linking.work"), seed=0)
    for run_part in arguments.parts:
        run_part(arguments)
