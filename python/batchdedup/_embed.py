"""Writes a corpus again with a column of vectors, file by file and a few rows at a time."""

from __future__ import annotations

import glob
import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ._errors import InputError
from ._formats import FORMATS, blaming
from ._models import Embedder, Model, text_columns
from ._process import Location, values_of
from ._progress import Progress
from ._sources import parts_of
from ._tables import SLICE_ROWS, Frame, Source

# A folder has this file if embed writes it. It says from what, so that only the same call goes on there.
MARK = ".embed.json"


@dataclass
class Part:
    """What becomes one file of the copy."""

    name: str  # below the copy's folder, without an extension
    origin: str  # changes when the rows do
    rows: int
    names: list[str]
    read: Callable[[], Iterator[pa.Table]]


def embed(inputs: Source, out: Location, *, model: Model, text: str | list[str] | None = None, quiet: bool = False) -> str:
    """Writes the inputs to the folder `out` as Parquet, with a column `embedding`, and returns that folder.

    The inputs are data in memory, or local files of Parquet, Arrow or JSON Lines. After an interruption, the same call
    goes on from the last whole file. Then give the folder to `run` or `clean`, with `vector="embedding"`.
    """
    folder = local(os.fspath(out)).resolve()
    parts = [part for source in parts_of(inputs) for part in list_parts(source, folder, text)]
    if not parts:
        raise InputError("no input: name a file, a folder or a glob", 2)
    if len({part.name for part in parts}) < len(parts):
        for number, part in enumerate(parts):
            part.name = f"{number:05}/{part.name}"
    for part in parts:
        text_columns(part.names, text)
    # Nothing tells whether two functions are the same, so only a call with a model's name can go on.
    name = model if isinstance(model, str) else os.urandom(8).hex()
    claim(folder, {"model": name, "text": values_of(text), "inputs": [part.origin for part in parts]})

    embedder, progress = Embedder(model, text, quiet), Progress(quiet)
    total, before = max(sum(part.rows for part in parts), 1), 0

    def show(done: int) -> None:
        progress.show("embed", before + done, total)

    try:
        for part in parts:
            path = folder / f"{part.name}.parquet"
            if not path.exists():
                write_parquet(path, embedder.add_to(part.read(), show))
            before += part.rows
    finally:
        progress.clear()
    return os.fspath(out)


def local(location: str) -> Path:
    if "://" in location:
        raise InputError(f"embed reads and writes local files, so copy {location} to or from this machine", 2)
    return Path(location)


def list_parts(source: str | Frame, out: Path, text: Any) -> list[Part]:
    if isinstance(source, Frame):
        digest = hashlib.sha256()
        for table in source.read(text_columns(source.names, text)):
            for batch in table.to_batches(SLICE_ROWS):
                digest.update(repr(batch.to_pydict()).encode())
        return [Part("data", digest.hexdigest(), source.rows, source.names, lambda: source.read(source.names))]
    path = local(source)
    if path.exists():
        return parts_below(path, path if path.is_dir() else path.parent, out)
    matches = sorted(glob.glob(source, recursive=True))
    if not matches:
        raise InputError(f"{source} does not exist", 2)
    root = Path(*itertools.takewhile(lambda name: glob.escape(name) == name, path.parts))
    parts = {part.origin: part for match in matches for part in parts_below(Path(match), root, out)}
    return list(parts.values())  # each once, though ** matches both a folder and its files


def parts_below(path: Path, root: Path, out: Path) -> list[Part]:
    """Files keep their places below the root, and with those their partitions and splits."""
    files = [path]
    if path.is_dir():
        if out.is_relative_to(path.resolve()):
            raise InputError(f"the copy would lie inside its input {path}; choose another out", 2)
        if (path / "_delta_log").exists() or any(path.glob("metadata/*.metadata.json")):
            raise InputError(f"{path} is a Delta or Iceberg table; load it with its own library, and give embed the rows", 2)
        files = sorted(file for file in path.rglob("*") if file.is_file() and not is_clutter(file.relative_to(path)))
    parts = [file_part(file, file.relative_to(root)) for file in files]
    return [part for part in parts if part.rows or part.names]


def is_clutter(place: Path) -> bool:
    return place.suffix == ".md" or any(name.startswith((".", "_")) for name in place.parts)


def file_part(path: Path, place: Path) -> Part:
    if place.suffix in (".gz", ".zst"):
        place = place.with_suffix("")
    if place.suffix.lower() not in FORMATS:
        raise InputError(f"embed reads Parquet, Arrow and JSON Lines, and not {path}; name the other files with a glob", 2)
    with blaming(path):
        schema, rows, batches = FORMATS[place.suffix.lower()](path)

    def read() -> Iterator[pa.Table]:
        yield schema.empty_table()
        with blaming(path):
            yield from map(pa.table, batches())

    status = path.stat()
    origin = f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
    return Part(place.with_suffix("").as_posix(), origin, rows, schema.names, read)


def claim(folder: Path, request: dict[str, Any]) -> None:
    """Takes a folder that is new or empty, or that the same call has begun to fill."""
    mark = folder / MARK
    content = json.dumps(request)
    folder.mkdir(parents=True, exist_ok=True)
    if any(file != mark for file in folder.iterdir()):
        if not (mark.exists() and mark.read_text() == content):
            raise InputError(f"{folder} holds other files, or the vectors of another input or model; choose another out", 2)
        return
    mark.write_text(content)


def write_parquet(path: Path, tables: Iterator[pa.Table]) -> None:
    """The file gets its name only once it is whole."""
    import pyarrow.parquet

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        first = next(tables)
        with pyarrow.parquet.ParquetWriter(partial, first.schema) as writer:
            for table in itertools.chain([first], tables):
                if len(table):
                    writer.write_table(table)
        partial.rename(path)
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{path}: {error}", 2) from None
    finally:
        partial.unlink(missing_ok=True)
