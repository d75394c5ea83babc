"""From a path or a stream to bytes, and from bytes to UTF-8 text."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from replica_solver.tables._limits import check_bytes
from replica_solver.tables._messages import TableError, listed, quoted

ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_BLOCK = 2**17  # bytes examined at a time, within the cache
_ASCII_EXTENSIONS = ("utf-8", "cp1252", "latin-1")  # in the order tried
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def read_bytes(path: str | IO[Any]) -> bytes:
    """The content of a file, of an open stream, or of standard input for '-'."""
    try:
        if not isinstance(path, str):
            return _drain(path)
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise TableError("nothing is piped to standard input; pipe a table or name a file")
            return _drain(sys.stdin.buffer)
        if "://" in path:
            raise TableError(f"{path!r} is an address; download the file and give its path")
        file = Path(path).expanduser()
        check_bytes(size := file.stat().st_size)
        with file.open("rb") as stream:
            return _drain(stream, size)
    except TableError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise TableError(f"cannot read {path!r}: {reason}; give the path of a table") from None


def _drain(stream: IO[Any] | io.BufferedIOBase, expected: int = 0) -> bytes:
    """Read to the end, but stop as soon as the limit is passed."""
    parts, size = [], 0
    while part := stream.read(max(expected - size, 2**22)):
        parts.append(part.encode() if isinstance(part, str) else part)
        check_bytes(size := size + len(part))
    return b"".join(parts)


def unpack(data: bytes) -> tuple[bytes, str | None]:
    """The content of a gzip, bzip2 or xz file, or of a zip file with one member; and which."""
    stream = io.BytesIO(data)
    try:
        if data.startswith(b"\x1f\x8b"):
            return _drain(gzip.open(stream)), "gzip"
        if data.startswith(b"BZh") and data[4:10] == b"1AY&SY":
            return _drain(bz2.open(stream)), "bzip2"
        if data.startswith(b"\xfd7zXZ\x00"):
            return _drain(lzma.open(stream)), "xz"
        if zip_kind(data) == "zip":
            archive = zipfile.ZipFile(stream)
            names = [n for n in archive.namelist() if n[-1:] != "/" and "__MACOSX" not in n]
            if len(names) != 1:
                members = listed(map(quoted, names))
                raise TableError(f"the zip file holds {members}; unpack it and name one table")
            return _drain(archive.open(names[0])), "zip"
    except TableError:
        raise
    except ARCHIVE_ERRORS as error:
        raise _damaged(error) from None
    return data, None


def zip_kind(data: bytes) -> str | None:
    """'excel', 'numpy' or plain 'zip'; None if this is no zip file."""
    if not data.startswith(b"PK\x03\x04"):
        return None
    check_bytes(unpacked_size(data))
    names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    if "[Content_Types].xml" in names or "content.xml" in names:
        return "excel"
    return "numpy" if all(name.endswith(".npy") for name in names) else "zip"


def unpacked_size(data: bytes) -> int:
    """The size that a zip file declares for its members; of any other file, its own."""
    if not data.startswith(b"PK\x03\x04"):
        return len(data)
    try:
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    except ARCHIVE_ERRORS as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> TableError:
    return TableError(f"the file is damaged or cut short ({error}); download or save it again")


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8 with LF or CRLF for line ends, and the encoding that it had."""
    candidates = [encoding] if encoding else _likely_encodings(data)
    for chosen in candidates:
        try:
            data = _transcoded(data, chosen)
            break
        except UnicodeError as error:
            if chosen == candidates[-1]:
                line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
                remedy = "Name the file's encoding with --encoding"
                raise TableError(f"line {line} is not {chosen} text", remedy, option="encoding") from None
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise TableError(
            f"line {line} holds binary data: the file is damaged or no table; save it as CSV",
            "If it is text, name its encoding with --encoding",
        )
    if b"\r" in data and _has_lone_return(data):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a"), chosen


def _transcoded(data: bytes, encoding: str) -> bytes:
    """Often only the header is not ASCII, and the rest can stay as it is."""
    end = len(data)
    if encoding in _ASCII_EXTENSIONS:
        while end and data[max(end - _BLOCK, 0) : end].isascii():
            end = max(end - _BLOCK, 0)
    if not end:
        return data
    head = data[:end].decode(encoding).lstrip("\ufeff").encode()
    return data if head == data[:end] else b"".join([head, memoryview(data)[end:]])


def _has_lone_return(data: bytes) -> bool:
    view = np.frombuffer(data, np.uint8)
    blocks = (view[start : start + _BLOCK + 1] for start in range(0, len(view), _BLOCK))
    return data.endswith(b"\r") or any(((b[:-1] == ord("\r")) & (b[1:] != ord("\n"))).any() for b in blocks)


def _likely_encodings(data: bytes) -> Sequence[str]:
    for mark, name in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return [name]
    head = data[:4000]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 + 4 * min(even, odd):  # ASCII in UTF-16 is half zeros
        return ["utf-16-be" if even > odd else "utf-16-le"]
    return _ASCII_EXTENSIONS
