"""How these examples end: with a message, or quietly, and not with a traceback."""

import os
import sys

from mairl import InputError


def run(main, *arguments):
    try:
        main(*arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as after `| head`; Python would flush once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
