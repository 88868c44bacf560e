"""Runs a job on data in memory, by way of a temporary Arrow file with the columns that the job reads.

No library of data frames is imported here: whoever has a frame has imported its library already.
"""

import copy
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import pyarrow as pa

from ._errors import Error, InputError
from ._process import Flag, call, flag_arguments, values_of

Data = TypeVar("Data")

# The binary reads a record batch whole, so each must be small beside its memory.
BATCH_BYTES = 1 << 20
# This many rows of a frame are converted at once, where that makes a copy.
SLICE_ROWS = 16_384

COLUMN_FLAGS = ("text", "id", "carry", "scope", "keep", "status", "protect_where")
TEXT_COLUMNS = ("text", "content", "html")
ID_COLUMNS = ("id", "_id", "url")
# The job heeds these without being told: as evidence for copies, as scopes, for the keep order, or to skip error pages.
HEEDED_COLUMNS = re.compile(
    r"title|split|html|uri|_index|_routing|_route_|canonical.*|.*robots.*|indexab.*|noindex|.*status.*|(http|response).?code",
    re.IGNORECASE,
)
KEEP_RULES = ("first", "longest", "shortest", "canonical", "indexable")
# What these write would be removed with the temporary folder, or they name other input.
FILE_FLAGS = ("out", "index", "write_kept", "write_pairs", "inputs_from", "format", "engine")


@dataclass
class Frame:
    """What a job needs of any library's table."""

    names: list[str]
    read: Callable[[list[str]], Iterator[pa.Table]]  # those columns, in slices
    select: Callable[[pa.ChunkedArray], Any]  # the rows where a mask is true


def dedup(data: Data, **flags: Flag) -> Data:
    """Returns the rows of a pyarrow table, a pandas or Polars frame or a Hugging Face dataset that `run` keeps.

    The keywords are the flags of `run`. The result has the type, columns, index and row order of the data.
    """
    frame = frame_of(data)
    if len(cast(Any, data)) == 0:  # it may have no columns either
        flag_arguments("run", flags)  # a wrong keyword is wrong for any data
        return copy.copy(data)
    return cast(Data, frame.select(judge(frame, flags, ["keep"])["keep"]))


def verdicts(data: object, **flags: Flag) -> pa.Table:
    """Returns the verdict on each row of what `dedup` takes, in order: keep, duplicate_of, similarity and more.

    Where the data has no id column, a row's id is its position.
    """
    return judge(frame_of(data), flags, None).drop_columns(["file", "row"])


def is_a(data: object, library: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


def frame_of(data: Any) -> Frame:
    if isinstance(data, pa.Table):
        return Frame(data.column_names, lambda names: iter([data.select(names)]), lambda mask: filter_table(data, mask))
    if is_a(data, "pandas", "DataFrame"):
        return pandas_frame(data)
    if is_a(data, "polars", "DataFrame"):
        polars = sys.modules["polars"]
        return Frame(
            data.columns,
            lambda names: (part.to_arrow() for part in slices(data[names])),
            lambda mask: data.filter(polars.from_arrow(mask)),
        )
    if is_a(data, "datasets", "Dataset"):
        return Frame(
            data.column_names,
            lambda names: slices(data.with_format("arrow").select_columns(names)),
            lambda mask: data.select(mask.to_numpy().nonzero()[0]),
        )
    raise TypeError(
        f"want a pyarrow Table, a pandas or Polars DataFrame or a Hugging Face Dataset, not {type(data).__name__}; "
        "for files, use batchdedup.run"
    )


def slices(data: Any) -> Iterator[Any]:
    """Yields at least one slice, so that empty data has a schema too."""
    for start in range(0, len(data) or 1, SLICE_ROWS):
        yield data[start : start + SLICE_ROWS]


def filter_table(table: pa.Table, mask: pa.ChunkedArray) -> pa.Table:
    try:
        return table.filter(mask)
    except pa.ArrowNotImplementedError:  # pyarrow cannot filter string views
        plain = table.cast(pa.schema([field.with_type(plain_type(field.type)) for field in table.schema]))
        return plain.filter(mask).cast(table.schema)


def pandas_frame(data: Any) -> Frame:
    """A named level of the index counts as a column."""
    labels = [str(label) for label in data.columns]
    levels = [name for name in data.index.names if isinstance(name, str) and name not in labels]

    def column(name: str) -> pa.Array:
        values = data.iloc[:, labels.index(name)] if name in labels else data.index.get_level_values(name)
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError, UnicodeError) as error:
            raise InputError(f"the column {name!r} cannot be read as one type: {error}", 2) from None

    return Frame(
        labels + levels,
        lambda names: iter([pa.table({name: column(name) for name in names})]),
        lambda mask: data.take(mask.to_numpy().nonzero()[0]),
    )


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


def needed_columns(names: list[str], flags: Mapping[str, Flag], with_id: bool) -> list[str]:
    """Returns the columns that a job may read. In doubt that is all of them, and the binary chooses or complains."""
    if flags.get("config") or flags.get("against"):  # a file or an index may name columns
        return names
    specs = [spec for flag in COLUMN_FLAGS for spec in values_of(flags.get(flag))]
    if any(not named_by([spec], names) for spec in specs if spec not in (*KEEP_RULES, "none")):
        return names
    if not flags.get("text"):
        if not named_by(list(TEXT_COLUMNS), names):
            return names
        specs += TEXT_COLUMNS
    heeded = [name for name in names if HEEDED_COLUMNS.fullmatch(name)]
    may_have_links = named_by([*specs, *heeded], ["html"]) or any("canonical" in spec.casefold() for spec in specs + heeded)
    if with_id or flags.get("protect") or may_have_links:
        specs += ID_COLUMNS
    return named_by(specs + heeded, names)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Each batch of a file would repeat all of a dictionary, or all the buffers of a view."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def write_arrow(path: Path, tables: Iterator[pa.Table], position_column: str | None) -> None:
    with pa.OSFile(os.fspath(path), "wb") as file:
        writer = None
        rows = 0
        for table in tables:
            schema = pa.schema([(field.name, plain_type(field.type)) for field in table.schema])
            table = table.replace_schema_metadata() if table.schema.types == schema.types else table.cast(schema)
            if position_column:
                table = table.append_column(position_column, pa.array(range(rows, rows + len(table)), pa.int64()))
            rows += len(table)
            writer = writer or pa.ipc.new_file(file, table.schema)
            writer.write_table(table, max(1, BATCH_BYTES * len(table) // max(table.nbytes, 1)))
        if writer:
            writer.close()


def judge(frame: Frame, flags: Mapping[str, Flag], columns: list[str] | None) -> pa.Table:
    """Runs the job, and returns those columns of its verdicts, or all."""
    import pyarrow.parquet

    flags = {key: values_of(flag) if isinstance(flag, Iterator) else flag for key, flag in flags.items()}
    flag_arguments("run", flags)  # refuses a wrong keyword before any data is written
    for keyword in FILE_FLAGS:
        if flags.get(keyword):
            raise TypeError(f"{keyword} is for a job on files: write the data to Parquet, and use batchdedup.run")
    names = needed_columns(frame.names, flags, with_id=columns is None)
    if len(set(names)) < len(names):
        raise InputError(f"the data has two columns named {max(names, key=names.count)!r}", 2)
    needs_id = columns is None and not flags.get("id") and not named_by(list(ID_COLUMNS), names)
    work = flags.get("work")
    if isinstance(work, str | os.PathLike):
        os.makedirs(work, exist_ok=True)
    elif work is not None:
        raise TypeError("work is a folder on this machine")
    with tempfile.TemporaryDirectory(prefix="batchdedup-", dir=work) as scratch:
        source = Path(scratch, "data.arrow")
        out = Path(scratch, "result")
        try:
            write_arrow(source, frame.read(names), "id" if needs_id else None)
        except OSError as error:
            raise Error(f"cannot write the data to {scratch}: {error}; work= names another folder") from error
        try:
            call("run", [source], {**flags, "out": out, "work": None})
        except Error as error:
            raise type(error)(str(error).replace(str(source), "the data"), error.exit_code, error.details) from None
        parts = sorted(Path(out, "clusters").glob("*.parquet"))
        return pa.concat_tables(pyarrow.parquet.ParquetFile(part).read(columns) for part in parts)
