"""Text files, in whichever encoding an editor or a shell saved them."""

from pathlib import Path

from elfkb import InputError

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def read_text(file: Path, max_bytes: int) -> str:
    """The text, with every line ended by a line feed."""
    import chardet

    try:
        with file.open("rb") as opened:
            data = opened.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{file} is too large: the limit is {max_bytes:,} bytes.")
    encoding = chardet.detect(data, max_bytes=10_000, include_encodings=ENCODINGS)["encoding"]
    text = data.decode(encoding or "utf-8", "replace")
    if "\0" in text:
        raise InputError(f"{file} is not plain text. Unpack it, or save it as text.")
    return "\n".join(text.splitlines())
