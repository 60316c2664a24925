"""CSV and its relatives as a grid of text, with a row for each record."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from edgewise.errors import InputError
from edgewise.io.formats import guards
from edgewise.io.formats.guards import check_cells
from edgewise.io.tables import names, spilling
from edgewise.io.tables.table import Findings, check_width
from edgewise.settings import ReadOptions

# With every code page allowed, a file with one accent is as often taken for Urdu as for French.
ENCODINGS = ["utf_16", "utf_32", "cp1252"]
SEPARATORS = ",;\t|"
_NETWORKX = r"^(?P<source>\S+) (?P<target>\S+) \{(?P<rest>(?:'.*)?)\}\s*$"
HEAD_BYTES = 2**20
HEAD_LINES = 200
ROOM = 6  # text cells are bulky and short-lived, so more of them stay in memory than of other tables
COMMENT = r"^(?:[#%]+(?:\s|$)|```)"


def utf8(path: Path, options: ReadOptions, findings: Findings) -> bytes:
    """The file's text as UTF-8 with plain line ends."""
    return _plain_lines(
        _unmarked(b"".join(_decoded(path, options, findings, max(guards.BLOCK_BYTES, path.stat().st_size))))
    )


def read(path: Path, options: ReadOptions, findings: Findings) -> tuple[pl.DataFrame, str]:
    """The cells, and the separator between them. A large file is parsed a piece at a time."""
    pieces, separator = _pieces(path, options, findings), options.separator
    data = next(pieces)
    if hint := re.match(rb'"?sep=([ -~\t])"?\n', data):
        data, separator = data[hint.end() - 1 :], separator or hint[1].decode()
    lines = data[:HEAD_BYTES].decode(errors="replace").split("\n", HEAD_LINES)
    lines = [line for line in lines[:-1] or lines if line.strip() and not re.match(COMMENT, line)]
    pieces = chain([data], pieces)
    if separator is None and lines and all(re.match(_NETWORKX, line) for line in lines):
        return _with_dictionaries(b"".join(pieces)), " "
    if separator is None and lines and all(re.match(r"\d+::", line) for line in lines):  # older MovieLens
        pieces, separator = (piece.replace(b"::", b"\x1f") for piece in pieces), "\x1f"
        lines = [line.replace("::", separator) for line in lines]
    separator = separator or _separator(lines)
    width = max((line.count(separator) + 1 for line in lines), default=1)
    return spilling.below(_grids(pieces, separator, width), ROOM), separator


def _pieces(path: Path, options: ReadOptions, findings: Findings) -> Iterator[bytes]:
    """The text as `utf8` gives it, in one or more pieces that end where a record does."""
    blocks = _decoded(path, options, findings, guards.BLOCK_BYTES)
    data = _unmarked(next(blocks, b""))
    for block in blocks:
        if end := _last_record_end(data, options.separator):
            yield _plain_lines(data[:end])
        data = data[end:] + block
    yield _plain_lines(data)


def _unmarked(start: bytes) -> bytes:
    if b"\0" in start[:2]:
        raise InputError("It is not plain text. If it is UTF-16, add --encoding utf-16-le or utf-16-be.")
    return start.removeprefix(codecs.BOM_UTF8)


def _plain_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _last_record_end(data: bytes, separator: str | None) -> int:
    """Just past the last line end that is outside quotes, or 0. A last CR may be half of a CRLF."""

    def line_start(at: int) -> int:
        return max(data.rfind(b"\n", 0, at), data.rfind(b"\r", 0, at)) + 1

    marks = re.escape(f"{separator or SEPARATORS} \r\n".encode())
    quoted = re.compile(rb'(?<![^%b])"[^"]*(?:""[^"]*)*(?:"|\Z)' % marks)
    end = line_start(len(data) - data.endswith(b"\r"))
    first = data.find(b'"', max(end - HEAD_BYTES, 0))  # no cell is longer
    for cell in reversed([*quoted.finditer(data, first)] if first >= 0 else []):
        if cell.start() < end <= cell.end():
            end = line_start(cell.start())
    return end


def _decoded(path: Path, options: ReadOptions, findings: Findings, size: int) -> Iterator[bytes]:
    """Blocks of UTF-8. Only what is not UTF-8 is guessed at: a short UTF-8 file can pass for a code page."""
    encoding = options.encoding
    if encoding is None and (odd := _not_utf8(path)):
        from charset_normalizer import from_bytes

        if (match := from_bytes(odd, cp_isolation=ENCODINGS).best()) is None:
            raise InputError(
                "It is not UTF-8 text. Save it as UTF-8, or name its encoding, as in --encoding cp1251."
            )
        encoding = match.encoding
        findings.notes.append(f"{path.name}: read as {encoding} text; --encoding changes that.")
    blocks = guards.read_blocks(path, size)
    return (text.encode() for text in codecs.iterdecode(blocks, encoding)) if encoding else blocks


def _not_utf8(path: Path) -> bytes:
    """The first block that is not UTF-8, if there is one."""
    decoder, block = codecs.getincrementaldecoder("utf-8")(), b""
    try:
        for block in guards.read_blocks(path, HEAD_BYTES):
            if decoder.getstate()[0] or not block.isascii():
                decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return block
    return b""


def _grids(pieces: Iterator[bytes], separator: str, width: int) -> Iterator[pl.DataFrame]:
    lines = size = widest = 0
    for piece in pieces:
        data = _single_spaces(piece) if separator == " " else piece
        count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # bytes.count is slower
        grid = _grid(data, separator, width, lines, count)
        lines, size, widest = lines + count, size + len(data), max(widest, grid.width)
        check_cells(lines, widest, size)
        yield grid


def _grid(data: bytes, separator: str, width: int, above: int, lines: int) -> pl.DataFrame:
    """The cells of a piece of so many `lines`, with so many `above` it."""
    # Polars reads only well-formed files, and takes a quote after a space as part of the text.
    if b'"' not in data or not re.search(rb'%b +"' % re.escape(separator.encode()), data):
        check_width(width)
        check_cells(lines, width, len(data))
        try:
            schema = dict.fromkeys(map(str, range(width)), pl.String)
            return pl.read_csv(
                data, has_header=False, separator=separator, schema=schema, missing_columns="insert"
            )
        except pl.exceptions.PolarsError:
            pass
    return _forgiving(data, separator, above)


def _separator(lines: list[str]) -> str:
    lines = [re.sub(r'"[^"]*"', '""', line) for line in "\n".join(lines).split("\n")][-50:]
    ends = lines[len(lines) // 2 :]  # below any title
    common = [mark for mark in SEPARATORS if sum(mark in line.strip(" ") for line in ends) > len(ends) / 2]
    words = {len(line.split()) for line in lines}
    if not common:
        if not lines or (len(lines[0].split()) == 1 and names.is_heading(lines[0])):
            return next((mark for mark in SEPARATORS if lines and mark in lines[0]), ",")
        common = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) >= len(lines)]
        common = common or [mark for mark in SEPARATORS if mark in lines[0] and len(words) > 1]
        return common[0] if common else " " if any(len(line.split()) > 1 for line in ends) else ","
    if len(words) == 1 and words != {1} and not any(re.search(r"[,;|] |\t", line) for line in lines):
        common.append(" ")
    if len(common) == 1:
        return common[0]
    from clevercsv import Detector

    sample = "\n".join(line[:300] for line in lines)
    dialect = Detector().detect(sample, delimiters=common, method="consistency")
    return dialect.delimiter if dialect and dialect.delimiter else common[-1]


def _lines(data: bytes) -> pl.Series:
    return pl.Series([data.decode()]).str.split("\n").explode(empty_as_null=True).str.strip_chars()


def _with_dictionaries(data: bytes) -> pl.DataFrame:
    """The lines `a b {'weight': 2}` that NetworkX writes, below a header."""
    lines = _lines(data)
    lines = lines.filter((lines != "") & ~lines.str.contains(COMMENT))
    parts = lines.str.extract_groups(_NETWORKX).struct.unnest()
    if parts["source"].has_nulls():
        raise InputError(
            f"The line {lines.filter(parts['source'].is_null())[0][:60]!r} is not like the others."
        )
    found = (
        parts["rest"].str.extract_all(r"'[\w ]+':").explode(empty_as_null=True).drop_nulls().unique().sort()
    )
    check_cells(len(parts), len(found) ** 2, len(data))
    value = r" (?:np\.\w+\()?('[^']*'|\[[^\]]*\]|[^,)]*)"
    columns = {key[1:-2]: parts["rest"].str.extract(key + value).str.strip_chars("'") for key in found}
    columns |= parts.drop("rest").to_dict()
    return pl.DataFrame({name: pl.Series([name]).append(column) for name, column in columns.items()})


def _single_spaces(data: bytes) -> bytes:
    if not data.startswith(b" ") and not any(gap in data for gap in (b"  ", b"\t", b"\n ")):
        return data
    return _lines(data).str.replace_all(r'("[^"]*")?[ \t]+', "${1} ").str.join("\n").item().encode()


def _forgiving(data: bytes, separator: str, above: int) -> pl.DataFrame:
    """For rows of unequal length, and quotes in odd places."""
    records, parts = _records(data, separator, above), [pl.Series("cells", [], pl.List(pl.String))]
    while batch := list(islice(records, 100_000)):
        parts.append(pl.Series("cells", batch, pl.List(pl.String)))
    rows = pl.concat(parts).head(-2 if data.endswith(b"\n") else -1)  # less the lines that `_records` adds
    width = max(rows.list.len().to_numpy().max(initial=0), 1)
    check_width(width)
    check_cells(len(rows), width, len(data))
    return rows.to_frame().select(
        pl.first().list.get(i, null_on_oob=True).replace("", None).alias(str(i)) for i in range(width)
    )


def _records(data: bytes, separator: str, above: int) -> Iterator[list[str]]:
    """A stray quote within a line is text. One that would swallow later lines is an error."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(data + b"\n\n"), encoding="utf-8", newline="\n"):
            taken.append(line.replace('"', "") if not taken and re.match(COMMENT, line) else line)
            yield taken[-1]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for record in reader:
            if len(taken) > 1:
                next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            taken.clear()
            yield record
    except csv.Error as error:
        raise InputError(
            f'A quote (") opens on line {above + reader.line_num - len(taken) + 1} and does not close within '
            f"{csv.field_size_limit():,} characters. Remove it, or double it."
        ) from error
