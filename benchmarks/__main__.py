"""Run the suites and the survey, or the parts named, and rewrite the page and the headlines."""

import argparse
import compileall
import json
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks import page
from benchmarks.survey import AREAS, report

HERE = Path(__file__).parent


def record(name: str) -> None:
    suite, rows = import_module(f"benchmarks.suites.{name}"), []
    for row in suite.rows():
        print(page.line(row), flush=True)
        rows.append(asdict(row))
    result = {"title": suite.TITLE, "machine": page.machine(), "rows": rows}
    (HERE / "results" / f"{name}.json").write_text(json.dumps(result, indent=1) + "\n")


def main() -> None:
    parts = sorted(path.stem for path in (HERE / "suites").glob("[a-z]*.py"))
    parts += [f"survey.{area}" for area in AREAS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument(
        "--page-only", action="store_true", help="rewrite the page from the stored results"
    )
    arguments = parser.parse_args()
    for name in set(arguments.parts) - set(parts):
        parser.error(f"no part {name!r}")
    for name in [] if arguments.page_only else arguments.parts or parts:
        for package in ("mairl", "proofs_checks", "verify"):  # as installing them would
            compileall.compile_dir(HERE.parent / package, quiet=1)
        if name.startswith("survey."):
            report.record(name.removeprefix("survey."), page.machine())
        else:
            record(name)
    page.PAGE.write_text(page.render(), "utf-8")
    page.README.write_text(page.with_headlines(page.README.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
