"""From a path or a stream to bytes, and from bytes to UTF-8 text with one kind of line end."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO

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
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def read_bytes(path: str) -> bytes:
    """The content of a file, or of standard input for '-'."""
    try:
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


def _drain(stream: IO[bytes] | io.BufferedIOBase, expected: int = 0) -> bytes:
    """Read to the end, but stop as soon as the limit is passed."""
    parts, size = [], 0
    while part := stream.read(max(expected - size, 2**22)):
        parts.append(part)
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
    """The text in UTF-8 with every line end a newline, and the encoding that it had."""
    chosen = encoding or _guess_encoding(data)
    if chosen != "utf-8" or not data.isascii():
        try:
            data = data.decode(chosen).lstrip("\ufeff").encode()
        except UnicodeError as error:
            start = getattr(error, "start", 0)
            line = data.count(b"\n", 0, start) + 1
            raise TableError(
                f"line {line} is not {chosen} text",
                "Name the file's encoding with --encoding",
                option="encoding",
            ) from None
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise TableError(
            f"line {line} holds binary data: the file is damaged or no table; save it as CSV",
            "If it is text, name its encoding with --encoding",
        )
    if b"\r" in data:
        data = data.translate(None, b"\r") if _only_crlf(data) else _any_line_ends(data)
    return data.removesuffix(b"\x1a"), chosen


def _only_crlf(data: bytes) -> bool:
    return data.count(b"\r") == data.count(b"\r\n")


def _any_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _guess_encoding(data: bytes) -> str:
    for mark, name in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return name
    head = data[:4000]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 + 4 * min(even, odd):  # ASCII in UTF-16 is half zeros
        return "utf-16-be" if even > odd else "utf-16-le"
    if data.isascii():
        return "utf-8"
    for name in ("utf-8", "cp1252"):
        try:
            data.decode(name)
        except UnicodeDecodeError:
            continue
        return name
    return "latin-1"
