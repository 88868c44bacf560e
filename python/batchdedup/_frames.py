"""Runs a job on data in memory, by way of a temporary Arrow file with the columns that the job reads."""

from __future__ import annotations

import contextlib
import copy
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pyarrow as pa

from . import _keywords
from ._errors import Error, InputError
from ._help import takes
from ._models import COLUMN, Embedder, Model
from ._process import call, flag_arguments, values_of
from ._sources import Stash, parts_of
from ._tables import Frame, frame_of, write_arrow

if TYPE_CHECKING:
    from typing_extensions import Unpack

Data = TypeVar("Data")

COLUMN_FLAGS = ("text", "vector", "id", "carry", "scope", "keep", "status", "protect_where")
ID_COLUMNS = ("id", "_id", "url")
# The job heeds these without being told: as evidence for copies, as scopes, for the keep order, or to skip error pages.
HEEDED_COLUMNS = re.compile(
    r"title|subject|split|label|html|uri|_index|_routing|_route_|canonical.*|.*robots.*|indexab.*|noindex"
    r"|.*status.*|(http|response).?code",
    re.IGNORECASE,
)
KEEP_RULES = ("first", "longest", "shortest", "canonical", "indexable")
# What these write would be removed with the temporary folder, or they name other input.
FILE_FLAGS = ("out", "index", "write_kept", "write_pairs", "inputs_from", "format", "engine")


@takes(_keywords.Run)
def dedup(data: Data, *, embed: Model | None = None, **flags: Unpack[_keywords.Run]) -> Data:
    """Returns the rows that `run` keeps of a list, a data frame or a Hugging Face dataset.

    The result has the type, columns, index and row order of the data. With `embed`, rows are compared by meaning:
    give the name of a sentence-transformers model, or a function from texts to vectors.
    """
    frame = frame_of(data)
    if frame.rows == 0:
        return unchanged(data, "run", flags)
    with job("run", *with_vectors(frame, flags, embed), with_id=False) as (out, _):
        return cast(Data, frame.select(read_table(out / "clusters", ["keep"])["keep"], pa.table({})))


@takes(_keywords.Run)
def verdicts(data: object, *, embed: Model | None = None, **flags: Unpack[_keywords.Run]) -> pa.Table:
    """Returns the verdict on each row of what `dedup` takes, in order: keep, duplicate_of, similarity and more.

    Where the data has no id column, a row's id is its position.
    """
    with job("run", *with_vectors(frame_of(data), flags, embed), with_id=True) as (out, _):
        return read_table(out / "clusters", None).drop_columns(["file", "row"])


def with_vectors(frame: Frame, flags: Mapping[str, Any], model: Model | None) -> tuple[Frame, Mapping[str, Any]]:
    """Has a model, if there is one, embed the data and any data of `against`."""
    if model is None:
        return frame, flags
    if flags.get("vector"):
        raise TypeError("embed makes the vectors, and vector names a column that has them; give one")
    embedder = Embedder(model, flags.get("text"), bool(flags.get("quiet")))
    flags = {**flags, "vector": COLUMN}
    if flags.get("against") is not None:
        parts = parts_of(flags["against"])
        flags["against"] = [part if isinstance(part, str) else embedder.frame(part) for part in parts]
    return embedder.frame(frame), flags


def clean_data(data: Data, flags: Mapping[str, Any]) -> Data:
    """Returns the rows that `clean` keeps, with their texts cut."""
    frame = frame_of(data)
    if frame.rows == 0:
        return unchanged(data, "clean", flags)
    with job("clean", frame, flags, with_id=False) as (out, summary):
        texts = pa.table({})
        if summary["clean"]["all"]["cut"]["rows"]:
            with pa.OSFile(os.fspath(out / "kept" / DATA_FILE)) as file:
                texts = pa.ipc.open_file(file).read_all().select(summary["settings"]["text"])
        return cast(Data, frame.select(read_table(out / "documents", ["keep"])["keep"], texts))


def unchanged(empty: Data, command: str, flags: Mapping[str, Any]) -> Data:
    """Data without rows may have no columns either, so no job is run. A wrong keyword is wrong for any data."""
    check_keywords(command, flags)
    return copy.copy(empty) if hasattr(empty, "__copy__") or isinstance(empty, list) else empty


def check_keywords(command: str, flags: Mapping[str, Any]) -> None:
    flag_arguments(command, dict.fromkeys(flags))
    for keyword in FILE_FLAGS:
        if flags.get(keyword):
            raise TypeError(f"{keyword} is for a job that keeps its result: use batchdedup.{command} with out=")


def named_by(specs: list[str], names: list[str]) -> list[str]:
    """Returns the columns that flags such as "url:host", "meta.lang" or "split=test" refer to, in any letter case."""
    specs = [part.casefold() for spec in specs for part in (spec, *spec.split(","))]
    return [
        name
        for name in names
        if any(
            spec == name.casefold() or spec.startswith(tuple(name.casefold() + mark for mark in ".[:=")) for spec in specs
        )
    ]


def needed_columns(names: list[str], flags: Mapping[str, Any], with_id: bool) -> list[str]:
    """Returns the columns that a job may read. In doubt that is all of them, and the binary chooses or complains."""
    if not flags.get("text"):  # any column may be a part of a record
        return names
    if flags.get("config") or flags.get("against") is not None:  # a file or an index may name columns
        return names
    specs = [spec for flag in COLUMN_FLAGS for spec in values_of(flags.get(flag))]
    if any(not named_by([spec], names) for spec in specs if spec not in (*KEEP_RULES, "none")):
        return names
    heeded = [name for name in names if HEEDED_COLUMNS.fullmatch(name)]
    may_have_links = named_by([*specs, *heeded], ["html"]) or any("canonical" in spec.casefold() for spec in specs + heeded)
    if with_id or flags.get("protect") or may_have_links:
        specs += ID_COLUMNS
    return named_by(specs + heeded, names)


DATA_FILE = "data.arrow"


@contextlib.contextmanager
def job(command: str, frame: Frame, flags: Mapping[str, Any], with_id: bool) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Runs a job, and gives its folder and its summary. It removes that folder afterwards."""
    flags = {key: list(flag) if isinstance(flag, Iterator) else flag for key, flag in flags.items()}
    check_keywords(command, flags)
    names = needed_columns(frame.names, flags, with_id)
    if len(set(names)) < len(names):
        raise InputError(f"the data has two columns named {max(names, key=names.count)!r}", 2)
    needs_id = with_id and not flags.get("id") and not named_by(list(ID_COLUMNS), names)
    work = flags.get("work")
    if isinstance(work, str | os.PathLike):
        os.makedirs(work, exist_ok=True)
    elif work is not None:
        raise TypeError("work is a folder on this machine")
    with tempfile.TemporaryDirectory(prefix="batchdedup-", dir=work) as scratch:
        source = Path(scratch, DATA_FILE)
        out = Path(scratch, "result")
        write_arrow(source, frame.read(names), "id" if needs_id else None)
        try:
            summary = call(command, [source], {**Stash(scratch).flags(flags), "out": out, "work": None})
        except Error as error:
            raise type(error)(str(error).replace(str(source), "the data"), error.exit_code, error.details) from None
        yield out, summary


def read_table(folder: Path, columns: list[str] | None) -> pa.Table:
    import pyarrow.parquet

    return pa.concat_tables(pyarrow.parquet.ParquetFile(part).read(columns) for part in sorted(folder.glob("*.parquet")))
