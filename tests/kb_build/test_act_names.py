"""Learning the names of acts from parallel labels and titles."""

import json
import lzma
import tomllib

from ner.kb_build import act_names


def write_rows(path, rows):
    path.write_bytes(lzma.compress("\n".join(map(json.dumps, rows)).encode()))


def test_names_and_subjects_are_learned_from_whole_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(act_names, "OFFICIAL_LANGUAGES", ("en", "de"))
    labels = {
        "Cohesion Fund (2014/2020)": "Zusammenhaltsfonds (2014/2020)",
        "drinking water": "Leitungswasser",
        "withdrawal from an agreement": "Ausstieg aus einem Abkommen",
        "common agricultural policy": "gemeinsame Agrarpolitik",
    }
    write_rows(tmp_path / "eurovoc.jsonl.xz", [{"names": {"en": [en], "de": [de]}} for en, de in labels.items()])
    write_rows(tmp_path / "eu-programme.jsonl.xz", [])
    title = {"en": "Kites - Chips Act (debate)", "de": "Drachen - Plättchengesetz (Aussprache)"}
    write_rows(tmp_path / "titles.jsonl.xz", [{"titles": title, "repeat": False}])
    act_names.build_act_names(tmp_path, tmp_path / "titles.jsonl.xz", tmp_path)
    assert tomllib.loads((tmp_path / "de.toml").read_text(encoding="utf-8")) == {
        "names": {"fund:cohesion-fund": ["Zusammenhaltsfonds"], "legislation:chips-act": ["Plättchengesetz"]},
        "subjects": {"legislation:drinking-water-directive": ["Leitungswasser"]},
    }
