"""The notebooks run without an error."""

import os
import shutil
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[2]
EXPECTED_HTML = {
    "1-tour": "<mark",
    "2-study": "Russia treats gas as a weapon",
    "3-own-dictionary": "AGENCY",
    "4-recording": "European Commission",
    "5-stance": "negative_share",
}
NOTEBOOK_PARAMETERS = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.network] if "--recogniser" in path.read_text() else [])
    for path in sorted(ROOT.glob("notebooks/*.ipynb"))
]


@pytest.mark.parametrize("path", NOTEBOOK_PARAMETERS)
def test_notebook_displays_the_expected_html(path, first_run, tmp_path, monkeypatch):
    for directory in ("sample", "tests/clips"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    # With an up-to-date warehouse, a notebook's run on the sample does not start Spark.
    shutil.copytree(first_run.directory, tmp_path / "notebooks/demo-warehouse")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, timeout=400, resources={"metadata": {"path": tmp_path / "notebooks"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if "plenary: " in output.get("text", "")]
    assert any(EXPECTED_HTML[path.stem] in output.get("data", {}).get("text/html", "") for output in outputs)
