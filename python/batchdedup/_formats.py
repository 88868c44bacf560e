"""Reads the files that `embed` takes, a few rows at a time."""

from __future__ import annotations

import contextlib
import io
import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ._errors import InputError

BATCH_ROWS = 1024


class Contents(NamedTuple):
    schema: pa.Schema
    rows: int
    batches: Callable[[], Iterator[pa.RecordBatch]]


@contextlib.contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Reports bad content as an error of the input."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{place}: {error}", 2) from None


def open_dataset(path: Path, kind: str = "parquet") -> Contents:
    import pyarrow.dataset

    data = pyarrow.dataset.dataset(path, format=kind)
    return Contents(
        data.schema, data.count_rows(), lambda: data.to_batches(batch_size=BATCH_ROWS, batch_readahead=0, use_threads=False)
    )


def open_arrow(path: Path) -> Contents:
    """Arrow has a format for files and one for streams. Hugging Face saves streams."""
    with pa.input_stream(path) as file:
        if file.read(6) == b"ARROW1":
            return open_dataset(path, "arrow")

    def batches() -> Iterator[pa.RecordBatch]:
        with pa.input_stream(path) as file:
            yield from pa.ipc.open_stream(file)

    with pa.input_stream(path) as file:
        stream = pa.ipc.open_stream(file)
        return Contents(stream.schema, sum(map(len, stream)), batches)


def open_json(path: Path) -> Contents:
    """The columns are those of all lines. pyarrow's own reader would take them from the first, and turn texts into times."""
    schema, rows = pa.schema([]), 0
    for records in read_records(path):
        schema = pa.unify_schemas([schema, pa.schema(pa.infer_type(records))], promote_options="permissive")
        rows += len(records)
    return Contents(schema, rows, lambda: (pa.RecordBatch.from_pylist(records, schema) for records in read_records(path)))


def read_records(path: Path) -> Iterator[list[Any]]:
    def parse(number: int, line: bytes) -> Any:
        with blaming(f"{path}: line {number}"):
            return {**json.loads(line)}  # which refuses anything but an object

    with io.BufferedReader(pa.input_stream(path)) as file:
        records = (parse(number, line) for number, line in enumerate(file, 1) if line.strip())
        while batch := list(itertools.islice(records, BATCH_ROWS)):
            yield batch


FORMATS: dict[str, Callable[[Path], Contents]] = {
    ".parquet": open_dataset,
    ".arrow": open_arrow,
    ".jsonl": open_json,
    ".ndjson": open_json,
}
