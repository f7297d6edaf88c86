"""`python -m proofs_checks`: run the ledger, or the claims in a file."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from mairl.cli import answer
from mairl.cli.report import BAD_INPUT, INTERRUPTED, NO, UNDECIDED, YES, Report
from verify.errors import InputError, unknown_name

if TYPE_CHECKING:
    from proofs_checks.claims import Claim
    from proofs_checks.results import Result

DEEP_CASES = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    return answer(lambda: _parser().parse_intermixed_args(argv), "proofs_checks")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m proofs_checks",
        description="Put claims about Markov games on trial: the published ones, or your own.",
        epilog="Exit status: 0 done, 1 a claim of yours failed, 2 bad input, 3 a proof undecided.",
    )
    add = parser.add_argument
    add("claims", nargs="*", metavar="CLAIM", help="names, or .py files; by default the ledger")
    budget = parser.add_mutually_exclusive_group().add_argument
    budget("--cases", type=int, metavar="N", help="distinct cases for each claim")
    budget(
        "--deep",
        dest="cases",
        action="store_const",
        const=DEEP_CASES,
        help="100,000 cases: minutes for a claim, hours for the ledger",
    )
    add("--seed", type=int, default=0, metavar="N", help="another seed draws other cases")
    add("--timeout", default=60, metavar="SECONDS", help="for each proof (default 60)")
    add("--jobs", type=int, default=1, metavar="N", help="processes; the results are the same")
    add("--save", metavar="FOLDER", help="for counterexamples (default: counterexamples)")
    add("--no-save", action="store_true", help="write no game files")
    add("--smtlib", metavar="FOLDER", help="write each proof's questions as SMT-LIB")
    add("--page", metavar="FILE", help="write the whole ledger as Markdown")
    add("--list", action="store_true", help="show the statements, and run nothing")
    add("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)
    return parser


def run(arguments: argparse.Namespace) -> Report:
    with redirect_stdout(sys.stderr):  # a claim's own prints must not break the JSON
        return _report(arguments)


def _report(arguments: argparse.Namespace) -> Report:
    from tqdm import tqdm

    from mairl.files import write_atomically
    from proofs_checks import wording
    from proofs_checks.trial import BATCH, Trial
    from verify.arguments import whole

    paths = [word for word in arguments.claims if word.endswith(".py") or os.sep in word]
    claims = _chosen(paths, [word for word in arguments.claims if word not in paths])
    if arguments.page and arguments.claims:
        raise InputError("--page: it shows the whole ledger, so name no claim")
    if arguments.list:
        listed = [{"name": each.name, "statement": each.statement} for each in claims]
        text = "\n".join(wording.aligned([list(each.values()) for each in listed]))
        return Report(text, {"claims": listed})
    trial = Trial(claims, **{key: getattr(arguments, key) for key in ("cases", "seed", "timeout")})
    is_long, finished, interrupted = (arguments.cases or 0) > BATCH, {}, False
    try:
        with _workers(whole(arguments.jobs, "--jobs")) as executor:
            for result in trial.run(executor):
                finished[result.name] = _saved(result, arguments)
                if is_long and len(claims) > 1:
                    tqdm.write(wording.table([result]), file=sys.stderr)
    except KeyboardInterrupt:
        if not trial.results:
            raise
        interrupted = True
    results = trial.results
    if arguments.page and not interrupted:
        from proofs_checks.ledger import page

        write_atomically(arguments.page, page.render(results))
    saved = [finished.get(result.name, []) for result in results]
    if arguments.claims:
        lines = ("".join(f"\n  saved: {path}" for path in files) for files in saved)
        text = "\n\n".join(f"{result}{line}" for result, line in zip(results, lines))
    else:
        folders = {f" Files are in {Path(path).parent}." for files in saved for path in files}
        text = f"{wording.table(results)}\n\n{wording.totals(results)}{''.join(sorted(folders))}"
    if interrupted:
        text += f"\n\nInterrupted, with {len(finished)} of {len(claims)} claims finished."
    return Report(
        text,
        lambda: {
            "claims": [each.document() | {"files": f} for each, f in zip(results, saved)],
            "interrupted": interrupted,
        },
        INTERRUPTED if interrupted else _code(results, are_users=bool(paths)),
    )


@contextmanager
def _workers(count: int) -> Iterator[Executor | None]:
    """Processes that leave Ctrl-C to this one, which then ends them at once."""
    if count == 1:
        yield None
        return
    others, fresh = set(multiprocessing.active_children()), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, fresh, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            yield pool
        except KeyboardInterrupt:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _chosen(paths: Sequence[str], names: Sequence[str]) -> list[Claim]:
    """The claims with these names, or all, from these files or else from the ledger."""
    if paths:
        from proofs_checks.claims import load_claims

        claims = [each for path in dict.fromkeys(paths) for each in load_claims(path)]
    else:
        from proofs_checks.ledger import CLAIMS

        claims = list(CLAIMS.values())
    known: dict[str, Claim] = {}
    for each in claims:
        for name in (each.name, *each.also):
            if known.setdefault(_folded(name), each) is not each:
                raise InputError(f"two claims are named {name!r}; give one another name=")
    for name in names:
        if _folded(name) not in known:
            if os.path.isfile(f"{name}.py"):
                raise InputError(f"unknown claim {name!r}; for the file, write {name}.py")
            raise unknown_name("claim", name, known, ", ".join(paths) or "the ledger")
    return list(dict.fromkeys(known[_folded(name)] for name in names)) or claims


def _folded(name: str) -> str:
    return name.casefold().replace("_", "-").replace(" ", "-")


def _saved(result: Result, arguments: argparse.Namespace) -> list[str]:
    from proofs_checks.claims import FOLDER

    try:
        paths = [] if arguments.no_save else result.save(arguments.save or FOLDER)
        paths += result.save_proofs(arguments.smtlib) if arguments.smtlib else []
    except InputError as error:
        if arguments.save or arguments.smtlib:
            raise
        print(f"proofs_checks: not saved: {error}", file=sys.stderr)
        return []
    return list(map(str, paths))


def _code(results: Sequence[Result], *, are_users: bool) -> int:
    """Refuting a published claim is the ledger's work done. Refuting the user's own is a no."""
    if any(result.error for result in results):
        return BAD_INPUT
    if are_users and any(not (result.as_expected or result.unproved) for result in results):
        return NO
    return UNDECIDED if any(result.unproved for result in results) else YES
