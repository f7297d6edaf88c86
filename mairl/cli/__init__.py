"""The command line. Each command is a module here, with `add_arguments` and `run`."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from mairl import __version__
from mairl.cli.report import BAD_INPUT, CRASH, INTERRUPTED, UNDECIDED
from verify.errors import InputError, Undecided

COMMANDS = {
    "certify": "is the policy an equilibrium, so is the reward feasible?",
    "check": "re-check a certificate, and state what it proves",
    "feasible": "the exact range of each unknown reward parameter",
    "conditions": "equilibrium conditions as formulas in the parameters",
    "solve": "find equilibria, each one certified",
    "sample": "sample the game until the guarantee holds",
    "simulate": "write a seeded log of play",
    "infer": "from logged play to estimates and reward ranges",
    "explain": "show the working, step by step",
    "plot": "draw the game, the policy or the feasible region",
    "convert": "write a game file in another format",
    "example": "list the catalogue, or print one game as a file to edit",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    return answer(lambda: _parser(words[0] if words else "").parse_args(words), "mairl")


def answer(parse: Callable[[], argparse.Namespace], program: str) -> int:
    """Run the command that `parse` picks, show its report, and turn any failure into a status."""

    def fail(message: str, code: int) -> int:
        print(f"{program}: {message}", file=sys.stderr)
        return code

    if hasattr(
        sys.stdout, "reconfigure"
    ):  # a name that the terminal lacks must not stop the answer
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse()
        report = arguments.run(arguments)
        report.show(as_json=arguments.json)
        return report.code
    except SystemExit as stop:
        return int(stop.code or 0)
    except InputError as error:
        return fail(f"error: {error}", BAD_INPUT)
    except MemoryError:
        return fail("error: this job needs more memory than there is", BAD_INPUT)
    except Undecided as error:
        return fail(f"undecided: {error}", UNDECIDED)
    except KeyboardInterrupt:
        return fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CRASH
    except Exception:
        import traceback

        return fail(f"{traceback.format_exc()}This is a fault in mairl, not an answer.", CRASH)


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mairl",
        description="Multi-agent inverse reinforcement learning whose answers can be checked.",
        epilog="Exit status: 0 yes or done, 1 no, 2 bad input, 3 undecided.",
    )
    parser.add_argument("--version", action="version", version=f"mairl {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        if chosen in COMMANDS and name != chosen:
            continue
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:  # only its module is loaded, to start fast
            module = import_module(f"mairl.cli.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(run=module.run)
    return parser
