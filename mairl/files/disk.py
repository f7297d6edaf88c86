"""Reading text from disk, and writing so that an interruption leaves the old file whole."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from verify.errors import InputError, TooLarge

Location = str | os.PathLike[str]
Writer = Callable[[BinaryIO], object]
MAX_TEXT_BYTES = 2**30


def read_text(path: Location) -> str:
    try:
        if os.path.getsize(path) > MAX_TEXT_BYTES:
            raise TooLarge("a text file may hold at most 1 GiB; keep games this large as .npz")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def write_atomically(path: Location, content: bytes | str | Writer) -> None:
    """`content` may be a function that writes to the open file."""
    data = content.encode() if isinstance(content, str) else content
    write = data if callable(data) else lambda file: file.write(data)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(6).hex()}.part"
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device cannot be swapped
            with open(path, "wb") as device:
                write(device)
            return
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    os.chmod(draft, target.stat().st_mode)
                write(file)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
