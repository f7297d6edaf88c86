"""`mairl infer --kinds`: the options, and their passage to `infer_kinds`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mairl.cli.report import Report
from verify.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--kinds",
        metavar="K",
        nargs="?",
        const="auto",
        help="sort each seat's agents into K kinds (or auto), and infer each kind's rewards",
    )
    parser.add_argument(
        "--kinds-by",
        choices=("counts", "embeddings"),
        help="with --kinds: group agents by their counts (the default) or by policy embeddings",
    )


def is_wanted(arguments: Namespace) -> bool:
    return arguments.kinds is not None or arguments.kinds_by is not None


def run(log: Any, problem: Any, arguments: Namespace, **options: Any) -> Report:
    """`options` are the keyword arguments of `mairl.infer`."""
    from mairl.embeddings.pairs import infer_kinds

    number = None if arguments.kinds in (None, "auto") else arguments.kinds
    try:
        result = infer_kinds(
            log, problem, kinds=number, by=arguments.kinds_by or "counts", **options
        )
    except ImportError as error:
        if error.name not in ("jax", "optax"):
            raise
        raise InputError(f"--kinds-by embeddings: {error}") from None
    return Report(result.__repr__, result.to_dict)
