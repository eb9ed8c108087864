"""The plan of the stance stage."""

import duckdb

from ner.warehouse.stance_plan import plan_stance


def test_a_speech_with_a_corrected_date_is_scored_again():
    connection = duckdb.connect().execute("""
        CREATE TABLE speeches AS SELECT 's' AS speech_id, DATE '2021-05-03' AS date, 'en' AS language, 'h' AS text_hash;
        CREATE TABLE mentions AS SELECT 's' AS speech_id, 0 start_char, 1 end_char, 0 sentence_start, 9 sentence_end;
        CREATE TABLE stance_scores AS SELECT speech_id, date FROM speeches;
        CREATE TABLE progress (
            speech_id text, stage text, content_hash text, tools_hash text, corrections_hash text, people_hash text
        )""")

    def list_pending_units():
        plan_stance(connection, "1", ["en"])
        return connection.sql("SELECT unit FROM pending_stance").fetchall()

    assert list_pending_units() == [("s",)]
    connection.execute("INSERT INTO progress SELECT unit, 'stance', content_hash, '1', NULL, NULL FROM pending_stance")
    assert list_pending_units() == []
    connection.execute("UPDATE speeches SET date = date + 1")
    assert list_pending_units() == [("s",)]
