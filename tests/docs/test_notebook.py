import json

import pytest

from tests.docs.pages import text_of

NOTEBOOK = "examples/tour.ipynb"


def _code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def test_the_notebook_stores_no_outputs():
    cells = _code_cells(json.loads(text_of(NOTEBOOK)))
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in cells} == {(0, None)}


def test_the_notebook_runs(tmp_path, monkeypatch):
    for module in ("ipykernel", "jinja2", "onnx", "onnxruntime"):
        pytest.importorskip(module)
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))  # not the user's kernels
    notebook = nbformat.reads(text_of(NOTEBOOK), as_version=4)
    nbformat.validate(notebook)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)

    outputs = [output for cell in _code_cells(notebook) for output in cell.outputs]
    assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs)
    printed = "".join(output.get("text", "") for output in outputs)
    exported, own = (line.partition(":")[2].strip() for line in printed.splitlines()[-2:])
    assert exported == own != "[[], [], []]"
