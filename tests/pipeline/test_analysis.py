"""The SQL functions and the exports, on warehouses that the pipeline wrote."""

import csv
import gzip
import io
import re
from pathlib import Path

import pyarrow.parquet as pq
import pyoxigraph
import pytest
from lxml import etree

import ner
from ner.evaluation.readers import read_labelled_sentences
from ner.languages import load_word_factors
from ner.pipeline import register
from ner.pipeline.run import run_pipeline
from ner.warehouse.settings import Settings

COOKBOOK = (Path(__file__).parents[2] / "docs/cookbook.md").read_text()
COOKBOOK_QUERIES = re.findall(r"```sql\n(.*?)```", COOKBOOK, re.DOTALL)
# Each of these three texts has ten words.
TEXT_WITHOUT_NAMES = "We have to help the people in our villages now."
RUSSIA_TEXT = "We have to talk to the people of Russia now."
TURKISH_TEXT = "Bu yıl köylerimizde yaşayan insanlara hep birlikte yardım etmek zorundayız."
INJECTION_TEXT = '=1+1 is what <svg onload="document.title=1"></script> Frontex said of the Return Directive.'
SPEECHES = [
    ("2008-01-01", "Ann", "PSE", "", "Fish", f"{RUSSIA_TEXT} " * 6),
    ("2008-01-02", "Bo", "PSE", "", "Fish", RUSSIA_TEXT + f" {TEXT_WITHOUT_NAMES}" * 3),
    ("2008-01-03", "Bo", "S&D", "", "Explanations of vote", f"{TEXT_WITHOUT_NAMES} " * 9 + RUSSIA_TEXT),
    ("2008-01-03", "Cy", "PSE", "chair", "Fish", RUSSIA_TEXT),
    ("2008-01-03", "Di", "PSE", "", "Fish", f"{TURKISH_TEXT} " * 5),
    ("2008-01-03", "Ed", "ECR", "", "Fish", "We have to help the Russian people in Moscow now."),
    ("2009-01-01", "=Flo", "", "guest", "Borders (A6-0001/2009)", INJECTION_TEXT),
    ("2009-01-01", "Gil", "", "guest", "Fish", "I agree with Martin Schulz, and I thank Pervenche Berès."),
]
# These have the columns of HowTheyVote.eu's export that the cookbook uses.
ROLL_CALL_FILES = {
    "votes.csv.gz": "id,timestamp,display_title,reference,is_main,procedure_reference\n"
    "1,2009-01-02 12:00:00,Borders,A6-0001/2009,True,2008/0001(COD)\n",
    "member_votes.csv.gz": "vote_id,member_id,position\n1,900001,FOR\n",
}
PARITY_QUERIES = {
    "rates": """SELECT * FROM rates(['East', 'the Commission'], across => ['group', 'language'],
        texts => 'original, unmarked', until => 2009, pools => 'Pool = ECR, Socialists')""",
    "compare_rates": "SELECT * FROM compare_rates(['Russia', 'Frontex'], 'year', 2008, 2009)",
    "mentions_of": "SELECT entity, sentence, political_group, left_context FROM mentions_of('Frontex')",
    "uses_of": """SELECT target, text, sentence, start_char, right_context, entity
        FROM uses_of(['to|talk|the PEOPLE o?', 'KÖYLER*', '=1+1'])""",
    "word_rates": "SELECT * FROM word_rates('have to', per => 'quarter')",
    "distinctive": "SELECT * FROM distinctive('group', 'Socialists')",
    "counts": """SELECT target, speech_id, mentions FROM speech_counts('Russia')
        UNION ALL SELECT target, speech_id, mentions FROM word_counts('village*')""",
    "compare_stance": "SELECT * FROM compare_stance('Russia', 'group', 'Socialists', 'ECR')",
    "estimate_stance": "SELECT * FROM estimate_stance(['Russia', 'Frontex'], across => 'group')",
    "compare_naming": "SELECT * FROM compare_naming('gender', 'female', 'male')",
    "sitting_members": """SELECT date, person_id, name, named_gender, named_group, named_party, named_country
        FROM sitting_members""",
    "person_mentions": "SELECT entity, date, is_named_member, named_group, named_country FROM person_mentions",
    **{view: f"SELECT * FROM {view}" for view in ("coverage", "co_mentions", "entity_counts", "who_names_whom")},
}
NO_COUNTRY_MESSAGE = 'No selected speech has a value for "country"'
ERROR_MESSAGES_BY_QUERY = {
    "SELECT count(*) FROM mentions_of('Rusia')": "nearest names are: Russia",
    "SELECT mentions FROM rates('Russia', groups => 'Lefts')": "groups takes: ",
    "SELECT count(*) FROM rates('Russia', across => 'country', sources => 'own')": NO_COUNTRY_MESSAGE,
    "SELECT count(*) FROM speech_cells(across => 'country', sources => 'own')": NO_COUNTRY_MESSAGE,
}


@pytest.fixture(scope="module")
def warehouse_path(spark, sample, tmp_path_factory):
    """The directory of a read-only warehouse with `SPEECHES`, the sample and the entity set East."""
    directory = tmp_path_factory.mktemp("analysis")
    with (directory / "speeches.csv").open("w", newline="") as file:
        header = ("date", "speaker", "group", "role", "title", "text", "gender")
        csv.writer(file).writerows([header, *((*row, "f" if row[1] == "Ann" else "m") for row in SPEECHES)])
    (directory / "links.csv").write_text("action,name,target\nset,Russia,East\nset,Moscow,East\nset,Gazprom,East\n")
    run_pipeline(Settings(warehouse=directory, inputs=[str(directory / "speeches.csv"), str(sample)]))
    return directory


@pytest.fixture(scope="module")
def spark_with_views(spark, warehouse_path):
    register(spark, warehouse=warehouse_path)
    # A function's plan has dozens of shuffles, and each of their tasks deserialises its part of the plan.
    partition_count = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", 1)
    yield spark
    spark.conf.set("spark.sql.shuffle.partitions", partition_count)


@pytest.fixture
def export_file(warehouse_path, tmp_path, run_plenary):
    """A function that runs `plenary export` and returns the path of the output file."""

    def run_export(file_name, *options):
        run_plenary("export", "--warehouse", warehouse_path, "--out", tmp_path / file_name, *options)
        return tmp_path / file_name

    return run_export


def query_rates_by_group(directory, arguments):
    query = f"FROM rates({arguments}, sources => 'own', across => 'group') WHERE period = '2008'"
    return ner.sql(query, directory).set_index("cell").to_dict("index")


def normalize_value(value):
    """Return `value` as a string that is independent of the engine's numeric and date types."""
    return str(float(value)) if isinstance(value, int | float) else str(value).removesuffix(" 00:00:00")


def normalize_rows(frame):
    return sorted(frame.astype(object).where(frame.notna(), None).map(normalize_value).to_numpy().tolist())


def extract_label_texts(sentences):
    return [sentence.text[label.start : label.end] for sentence in sentences for label in sentence.labels]


def test_default_rates_match_a_manual_calculation(warehouse_path):
    rates = query_rates_by_group(warehouse_path, "'russian federation'")
    expected = {"mentions": 8, "words": 200, "rate": 400, "tagged_share": 0.8, "speakers": 2}
    expected |= {"top_speaker_share": 0.75, "is_thin": True}
    assert {column: rates["Socialists"][column] for column in expected} == expected
    assert (rates["ECR"]["mentions"], rates["ECR"]["rate"]) == (1, 1000)


def test_filter_applies_to_both_mentions_and_words(warehouse_path):
    row = query_rates_by_group(warehouse_path, "'Russia', debates => 'debate'")["Socialists"]
    assert (row["mentions"], row["words"]) == (7, 100)
    with pytest.raises(ner.PlenaryError, match="debates takes: debate, "):
        query_rates_by_group(warehouse_path, "'Russia', debates => 'debates'")


@pytest.mark.parametrize(
    ("arguments", "expected_count"),
    [
        ("'Russia', related => false", 0),
        ("'Russian'", 1),
        ("'Russia'", 1),
        ("'East', related => false", 1),
        ("'East'", 2),
    ],
)
def test_sets_and_nationalities_are_counted_unless_related_is_false(warehouse_path, arguments, expected_count):
    assert query_rates_by_group(warehouse_path, arguments)["ECR"]["mentions"] == expected_count


@pytest.mark.parametrize("query", COOKBOOK_QUERIES, ids=range(len(COOKBOOK_QUERIES)))
def test_cookbook_query_returns_rows(warehouse_path, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in ROLL_CALL_FILES.items():
        Path(name).write_bytes(gzip.compress(content.encode()))
    assert len(ner.sql(query, warehouse_path))


@pytest.mark.parametrize("query", PARITY_QUERIES.values(), ids=PARITY_QUERIES)
def test_spark_returns_the_same_rows_as_duckdb(spark_with_views, warehouse_path, query):
    expected = normalize_rows(ner.sql(query, warehouse_path))
    spark_query = query.replace("[", "array(").replace("]", ")")
    assert expected
    assert normalize_rows(spark_with_views.sql(spark_query).toPandas()) == expected


@pytest.mark.parametrize("query", ERROR_MESSAGES_BY_QUERY)
def test_spark_rejects_an_invalid_argument(spark_with_views, query, request):
    # Adaptive execution, which users have, could prune the argument check together with an empty relation.
    request.addfinalizer(lambda: spark_with_views.conf.set("spark.sql.adaptive.enabled", "false"))
    spark_with_views.conf.set("spark.sql.adaptive.enabled", "true")
    with pytest.raises(Exception, match=ERROR_MESSAGES_BY_QUERY[query]):
        spark_with_views.sql(query).collect()


def test_cells_for_languages_parties_namesakes_and_members_without_a_group(spark, write_file, tmp_path):
    finnish_text = "Meidän täytyy auttaa kylien ihmisiä nyt ja myös ensi vuonna."
    lines = [f"1,Ann Lee,,Con,{RUSSIA_TEXT}", f"2,Ann Lee,member,,{TEXT_WITHOUT_NAMES}"]
    lines.append(f"3,Bo,guest,Lab,{finnish_text}")
    table = write_file("a.csv", "\n".join(["speaker_id,speaker,role,party,text", *lines]))
    run_pipeline(Settings(warehouse=tmp_path / "warehouse", inputs=[str(table)]))

    def count_words(arguments):
        cells = ner.sql(f"SELECT cell, words FROM rates('Russia', per => 'all', {arguments})", tmp_path / "warehouse")
        return dict(cells.to_numpy().tolist())

    assert count_words("across => 'party'") == {"Con": 10}
    assert count_words("across => 'group'") == {"No group known": 10}
    namesake_counts = count_words("across => 'speaker', languages => 'en'")
    assert namesake_counts == {"Ann Lee (speaker:1)": 10, "Ann Lee (speaker:2)": 10}
    expected_finnish_count = pytest.approx(10 * load_word_factors()["fi"], abs=0.51)
    assert count_words("across => 'language'") == {"en": 20, "fi": expected_finnish_count}


def test_list_option_prints_views_and_functions(warehouse_path, run_plenary):
    output = run_plenary("sql", "--list", "--warehouse", warehouse_path)
    assert re.search(r"co_mentions .*same_sentence(?s:.*)rates\(target.*is_thin", output)


def test_csv_export_escapes_formulas_and_parquet_export_does_not(export_file):
    filter_options = ("--entity", "Frontex", "--until", "2009-12-31")
    csv_text = export_file("a.csv", *filter_options).read_text()
    [row] = csv.DictReader(io.StringIO(csv_text.removeprefix("\ufeff")))
    assert (csv_text[0], row["speaker_name"], row["sentence"]) == ("\ufeff", "'=Flo", f"'{INJECTION_TEXT}")
    assert pq.read_table(export_file("a.parquet", *filter_options))["sentence"].to_pylist() == [INJECTION_TEXT]
    assert pq.read_table(export_file("b.parquet", "--query", "FROM rates('Russia')")).num_rows == 3


def test_conll_and_doccano_exports_round_trip(export_file, warehouse_path):
    conll_names = extract_label_texts(read_labelled_sentences(export_file("a.conll")))
    doccano_names = extract_label_texts(read_labelled_sentences(export_file("a.jsonl")))
    assert sorted(doccano_names) == sorted(ner.sql("SELECT text FROM mentions", warehouse_path)["text"])
    assert [name.replace(" ", "") for name in conll_names] == [name.replace(" ", "") for name in doccano_names]


def test_sample_export_has_the_requested_size(export_file):
    path = export_file("a.csv", "--format", "sample", "--entity", "Russia", "--no-related", "--size", 3)
    assert len(path.read_text().splitlines()) == 1 + 3


def test_graph_export_connects_co_mentioned_entities(export_file):
    elements = etree.parse(export_file("a.gexf", "--size", 1)).iter("{*}edge")
    edges = {(element.get("source"), element.get("target")) for element in elements}
    assert ("agency:frontex", "legislation:return-directive") in edges


def test_rdf_export_links_a_speech_to_its_entities(export_file):
    store = pyoxigraph.Store()
    store.load(path=export_file("a.ttl"))
    speech_uri = "<http://purl.org/linkedpolitics/eu/plenary/2008-10-21-Speech-2-011>"
    assert store.query(f"ASK {{ {speech_uri} <http://schema.org/mentions> <urn:plenary:country:RU> }}")


def test_failed_export_keeps_the_existing_file(warehouse_path, write_file, run_plenary):
    path = write_file("a.csv", "old")
    assert "Rusia" in run_plenary(
        "export", "--warehouse", warehouse_path, "--out", path, "--entity", "Rusia", fails=True
    )
    assert path.read_text() == "old"
