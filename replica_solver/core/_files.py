"""The one way in which a file is written: whole, or not at all."""

import errno
import os
import shutil
from pathlib import Path

from replica_solver.core._errors import DiskFullError, InputError
from replica_solver.core._types import FileName

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_file(option: str, name: FileName, content: str | bytes) -> None:
    """Text is written as UTF-8. If writing fails, an earlier file of that name stays as it was."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(option, f"must be a file name; got {name!r}")
    path, data = Path(name), utf8(content) if isinstance(content, str) else content
    try:
        if is_stream(path):
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        kind = DiskFullError if error.errno in _NO_SPACE else InputError
        raise kind(option, f"cannot write {path} ({error.strerror})") from None


def utf8(text: str) -> bytes:
    """The bytes of a file's name that are no UTF-8 become escapes."""
    return text.encode(errors="backslashreplace")


def is_stream(path: Path) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which must be written to and not replaced."""
    return (path.exists() and not path.is_file()) or path.parent.as_posix() in ("/dev", "/dev/fd")


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
