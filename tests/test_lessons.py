"""The lessons run in a real kernel. Each exercise starts unanswered, and its solution is right."""

import re
from pathlib import Path

import pytest

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
pytest.importorskip("ipykernel")

LESSONS = sorted((Path(__file__).parents[1] / "examples" / "lessons").glob("*.ipynb"))


def cells_to_run(path):
    """Each cell of code, with what it must print, if that is known."""
    cells = nbformat.read(path, as_version=4).cells
    yield "%reset -f", None
    for cell, following in zip(cells, [*cells[1:], None]):
        if "exercise" in cell.metadata.get("tags", ()):
            solution = re.search(r"```python\n(.*?)\n```", following.source, re.DOTALL)[1]
            yield cell.source, "Not answered yet."
            yield cell.source.replace("answer = None", solution), "Right."
        elif cell.cell_type == "code":
            yield cell.source, None


def test_lessons(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # as a notebook has it
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    assert len(LESSONS) == 6
    sources, expected = zip(*(cell for path in LESSONS for cell in cells_to_run(path)))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3", timeout=300)
    assert expected.count("Right.") >= 12
    for cell, text in zip(notebook.cells, expected):
        shown = [output.get("data", {}) for output in cell.outputs]
        if text is not None:
            assert shown[-1]["text/plain"] == text, cell.source
        if "mairl.plot(" in cell.source:
            assert sum("image/png" in data for data in shown) == 1, cell.source
        if re.search(r"^(mairl\.(explain|conditions)\(.*|pennies)\Z", cell.source, re.MULTILINE):
            assert "<table>" in shown[-1]["text/html"], cell.source
