"""What a job needs of each library's table.

No library of data frames is imported here: whoever has a frame has imported its library already.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from ._errors import Error, InputError
from ._process import Location

# The binary reads a record batch whole, so each must be small beside its memory.
BATCH_BYTES = 1 << 20
# This many rows of a frame are converted at once, where that makes a copy.
SLICE_ROWS = 16_384
MAIN_COLUMNS = ("text", "content", "html", "messages", "conversations", "conversation")


class ArrowStream(Protocol):
    """A table of pyarrow, pandas, Polars, DuckDB or any other library that gives Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect(self) -> Any: ...


# Paths, a result, the answer of `filter`, or data in memory. A Hugging Face dataset is an iterable of rows.
Source: TypeAlias = Location | ArrowStream | LazyFrame | Mapping[str, Any] | Iterable[Any]


@dataclass
class Frame:
    """One library's table."""

    rows: int
    names: list[str]
    read: Callable[[list[str]], Iterator[pa.Table]]  # those columns, in slices
    # The rows where a mask is true, in the library's own type. A table of those rows replaces the columns that it has.
    select: Callable[[pa.ChunkedArray, pa.Table], Any]

    def then(self, convert: Callable[[Any], Any]) -> "Frame":
        """Returns the frame with one more step after selecting."""
        return Frame(self.rows, self.names, self.read, lambda mask, new: convert(self.select(mask, new)))


def is_a(data: object, library: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


def find_frame(data: Any) -> Frame | None:
    """Returns the frame of a library's table, and None for anything else, such as a list."""
    if isinstance(data, Frame):
        return data
    if isinstance(data, pa.Table):
        return arrow_frame(data)
    if is_a(data, "pandas", "DataFrame"):
        return pandas_frame(data)
    if is_a(data, "polars", "DataFrame"):
        return polars_frame(data)
    if is_a(data, "polars", "LazyFrame"):
        return polars_frame(data.collect()).then(lambda frame: frame.lazy())
    if is_a(data, "datasets", "Dataset"):
        return dataset_frame(data)
    if is_a(data, "datasets", "DatasetDict"):
        return splits_frame(data)
    if is_a(data, "duckdb", "DuckDBPyRelation"):
        return arrow_frame(pa.table(data)).then(sys.modules["duckdb"].from_arrow)
    if hasattr(data, "columns") or isinstance(data, pa.RecordBatchReader):  # a series gives Arrow too, but is a list
        return arrow_frame(pa.table(data)) if hasattr(data, "__arrow_c_stream__") else None
    return None


def frame_of(data: Any) -> Frame:
    if frame := find_frame(data):
        return frame
    if isinstance(data, list | tuple):
        return list_frame(data)
    raise TypeError(
        "want a list of texts or of dicts, a table of pyarrow, pandas, Polars or DuckDB, or a Hugging Face dataset, "
        f"not {type(data).__name__}; for files, give out="
    )


def slices(data: Any) -> Iterator[Any]:
    """Yields at least one slice, so that empty data has a schema too."""
    for start in range(0, len(data) or 1, SLICE_ROWS):
        yield data[start : start + SLICE_ROWS]


def positions(mask: pa.ChunkedArray) -> Any:
    import pyarrow.compute

    return pyarrow.compute.indices_nonzero(mask).cast(pa.int64())


def arrow_frame(data: pa.Table) -> Frame:
    def select(mask: pa.ChunkedArray, new: pa.Table) -> pa.Table:
        kept = filter_table(data, mask)
        for name in new.column_names:
            field = kept.field(name)
            kept = kept.set_column(kept.column_names.index(name), field, new[name].cast(field.type))
        return kept

    return Frame(len(data), data.column_names, lambda names: iter([data.select(names)]), select)


def filter_table(table: pa.Table, mask: pa.ChunkedArray) -> pa.Table:
    try:
        return table.filter(mask)
    except pa.ArrowNotImplementedError:  # pyarrow cannot filter string views
        plain = table.cast(pa.schema([field.with_type(plain_type(field.type)) for field in table.schema]))
        return plain.filter(mask).cast(table.schema)


def list_frame(data: list[Any] | tuple[Any, ...]) -> Frame:
    """A list holds texts, or a dict for each row."""
    has_dicts = any(isinstance(row, Mapping) for row in data)
    if not all(isinstance(row, Mapping if has_dicts else str | None) for row in data):
        raise TypeError("want a list of texts, or a list of dicts")
    rows = data if has_dicts else [{"text": text} for text in data]

    def read(names: list[str]) -> Iterator[pa.Table]:
        yield pa.table({name: to_arrow(name, [row.get(name) for row in rows]) for name in names})

    def select(mask: pa.ChunkedArray, new: pa.Table) -> Any:
        kept = [rows[position] for position in positions(mask).to_pylist()]
        for name in new.column_names:
            values = zip(kept, new[name].to_pylist(), strict=True)
            kept = [row if row.get(name) == value else {**row, name: value} for row, value in values]
        return type(data)(kept if has_dicts else (row["text"] for row in kept))

    return Frame(len(data), list(dict.fromkeys(name for row in rows for name in row)) or ["text"], read, select)


def to_arrow(name: str, values: Any) -> pa.Array:
    """Values that Arrow has no one type for are written as Python prints them, unless they are the text or the chat."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, UnicodeError, OverflowError) as error:
        if name.casefold() in MAIN_COLUMNS or isinstance(error, UnicodeError):
            raise InputError(f"the column {name!r} cannot be read as one type: {error}", 2) from None
    return pa.array([None if value is None else str(value) for value in values], pa.large_string())


def pandas_frame(data: Any) -> Frame:
    """A named level of the index counts as a column."""
    labels = [str(label) for label in data.columns]
    levels = [name for name in data.index.names if isinstance(name, str) and name not in labels]

    def column(name: str) -> pa.Array:
        return to_arrow(name, data.iloc[:, labels.index(name)] if name in labels else data.index.get_level_values(name))

    def select(mask: pa.ChunkedArray, new: pa.Table) -> Any:
        kept = data.take(positions(mask).to_numpy())
        for name in new.column_names:
            if name not in labels:
                raise InputError(f"passages cannot be cut from the index {name!r}; make it a column with reset_index()", 2)
            at = labels.index(name)
            dtype = kept.dtypes.iloc[at]
            dtype = "category" if dtype == "category" else dtype  # the old categories lack the new texts
            kept.isetitem(at, sys.modules["pandas"].Series(new[name].to_pylist(), kept.index, dtype))
        return kept

    return Frame(len(data), labels + levels, lambda names: iter([pa.table({name: column(name) for name in names})]), select)


def polars_frame(data: Any) -> Frame:
    polars = sys.modules["polars"]

    def select(mask: pa.ChunkedArray, new: pa.Table) -> Any:
        columns = (polars.Series(name, new[name]).cast(data.schema[name]) for name in new.column_names)
        return data.filter(polars.Series(mask)).with_columns(columns)

    return Frame(len(data), data.columns, lambda names: (part.to_arrow() for part in slices(data[names])), select)


def dataset_frame(data: Any) -> Frame:
    def select(mask: pa.ChunkedArray, new: pa.Table) -> Any:
        kept = data.select(positions(mask).to_numpy())
        if not new.column_names or not len(kept):
            return kept

        def replace(batch: pa.Table, rows: list[int]) -> pa.Table:
            return arrow_frame(batch).select(pa.array([True] * len(rows)), new.slice(rows[0], len(rows)))

        # Without a fingerprint, the library would hash all of the new texts.
        cut = kept.with_format("arrow").map(
            replace, with_indices=True, batched=True, features=data.features, new_fingerprint=os.urandom(8).hex()
        )
        return cut.with_format(**{key: data.format[key] for key in FORMAT_KEYS}, **data.format["format_kwargs"])

    return Frame(len(data), data.column_names, lambda names: slices(data.with_format("arrow").select_columns(names)), select)


FORMAT_KEYS = ("type", "columns", "output_all_columns")


def splits_frame(data: Any) -> Frame:
    """The splits stand end to end, with their names in a column by which a job knows the held-out ones.

    A column that a split lacks is null there.
    """
    parts = {str(split): dataset_frame(dataset) for split, dataset in data.items()}
    types = {field.name: field.type for dataset in reversed(data.values()) for field in dataset.features.arrow_schema}

    def read(names: list[str]) -> Iterator[pa.Table]:
        names = [name for name in names if name != "split"]
        for split, part in parts.items():
            for table in part.read([name for name in names if name in part.names]):
                columns = {name: table[name] if name in part.names else pa.nulls(len(table), types[name]) for name in names}
                yield pa.table({**columns, "split": pa.repeat(split, len(table))})

    def select(mask: pa.ChunkedArray, new: pa.Table) -> Any:
        kept = {}
        for split, part in zip(data, parts.values(), strict=True):
            own, mask = mask[: part.rows], mask[part.rows :]
            count = len(positions(own))
            replaced = [name for name in new.column_names if name in part.names]
            kept[split] = part.select(own, new.slice(0, count).select(replaced))
            new = new.slice(count)
        return type(data)(kept)

    return Frame(sum(part.rows for part in parts.values()), list(dict.fromkeys([*types, "split"])), read, select)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Each batch of a file would repeat all of a dictionary, or all the buffers of a view."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def write_arrow(path: Path, tables: Iterator[pa.Table], position_column: str | None = None) -> None:
    try:
        with pa.OSFile(os.fspath(path), "wb") as file:
            write_tables(file, tables, position_column)
    except OSError as error:
        raise Error(f"cannot write the data to {path.parent}: {error}; work= or out= names another folder") from error


def write_tables(file: pa.OSFile, tables: Iterator[pa.Table], position_column: str | None) -> None:
    writer = None
    schema = None
    rows = 0
    for table in tables:
        schema = schema or pa.schema([(field.name, plain_type(field.type)) for field in table.schema])
        table = table.replace_schema_metadata() if table.schema.types == schema.types else table.cast(schema)
        if position_column:
            table = table.append_column(position_column, pa.array(range(rows, rows + len(table)), pa.int64()))
        rows += len(table)
        writer = writer or pa.ipc.new_file(file, table.schema)
        writer.write_table(table, max(1, BATCH_BYTES * len(table) // max(table.nbytes, 1)))
    if writer:
        writer.close()
