"""Every example in the README, the docs and the docstrings runs, and prints what it shows."""

import doctest
import importlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("verify", "mairl", "proofs_checks")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A folder with the examples in it, both loose and as `examples/`."""
    for target in (tmp_path, tmp_path / "examples"):
        shutil.copytree(ROOT / "examples", target, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run_console(block, cli):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        command, _, target = command.partition(" > ")
        program, *words = shlex.split(command, comments=True)
        if program == "mairl":
            outcome = cli(*words)
            printed = outcome.out + outcome.err
        else:
            printed = run_python(program, words)
        if target:
            Path(target.strip()).write_text(printed, encoding="utf-8")
            continue
        matches = doctest.OutputChecker().check_output(shown, printed, FLAGS)
        assert matches, f"$ {command}\n{printed}"


def run_python(program, words):
    assert program == "python", f"only mairl and python commands can be run, not {program}"
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def run_doctest(test):
    report = []
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    failed = runner.run(test, out=report.append, clear_globs=False).failed
    assert not failed, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.usefixtures("scratch")
def test_page(page, cli):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for extra in re.findall(r"<!-- needs: (\w+) -->", text):
        pytest.importorskip(extra)
    for language, title, block in BLOCK.findall(text):
        if title:  # a file that later examples use
            Path(title).write_text(block, encoding="utf-8")
        elif language == "console":
            run_console(block, cli)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            run_doctest(test)
            names = test.globs


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.usefixtures("scratch")
def test_docstrings(name):
    if name.startswith("mairl.embeddings"):
        pytest.importorskip("jax")
    for test in doctest.DocTestFinder().find(importlib.import_module(name)):
        run_doctest(test)
