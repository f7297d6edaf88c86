"""What can go wrong, sorted by what the user should do about it."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input is wrong. The message names the place and the cause."""


class TooLarge(InputError):
    """The input is past a stated limit."""


class Undecided(Exception):
    """A yes or a no was demanded, and neither is proven."""


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # an integer too long to print, or deep nesting
        return f"a very large {type(value).__name__}"
    return text if len(text) <= 80 else f"{text[:50]}...{text[-20:]}"


def unknown_name(kind: str, name: object, known: Iterable[str], where: str) -> InputError:
    """The error for a name that is not among the known ones, with the likeliest intended one."""
    from difflib import get_close_matches

    names = list(known)
    folded = {each.casefold(): each for each in names[:5000]}
    close = get_close_matches(name[:200].casefold(), folded, n=1) if isinstance(name, str) else []
    if close:
        hint = f"did you mean {quoted(folded[close[0]])}?"
    elif names:
        hint = "expected one of " + ", ".join(map(quoted, names[:10])) + ", ..." * (len(names) > 10)
    else:
        hint = "there are none"
    return InputError(f"{where}: unknown {kind} {quoted(name)}; {hint}")
