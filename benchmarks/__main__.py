"""Run the suites named, or all, and rewrite the performance page and the headlines."""

import argparse
import json
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks import page

HERE = Path(__file__).parent


def main() -> None:
    suites = sorted(path.stem for path in (HERE / "suites").glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument(
        "--page-only", action="store_true", help="rewrite the page from the stored results"
    )
    arguments = parser.parse_args()
    for name in set(arguments.suites) - set(suites):
        parser.error(f"no suite {name!r}")
    for name in [] if arguments.page_only else arguments.suites or suites:
        suite, rows = import_module(f"benchmarks.suites.{name}"), []
        for row in suite.rows():
            print(page.line(row), flush=True)
            rows.append(asdict(row))
        result = {
            "title": suite.TITLE,
            "machine": page.machine(),
            "rows": rows,
        }
        (HERE / "results" / f"{name}.json").write_text(json.dumps(result, indent=1) + "\n")
    page.PAGE.write_text(page.render(), "utf-8")
    page.README.write_text(page.with_headlines(page.README.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
