"""Turns texts into vectors, with a model of sentence-transformers or with the user's own function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, cast

import pyarrow as pa

from ._errors import InputError
from ._process import values_of
from ._progress import Progress
from ._tables import Frame

# A model's name or folder, a loaded model, or a function from a list of texts to a vector for each.
Model: TypeAlias = str | Callable[[list[str]], Any]

COLUMN = "embedding"
# So many texts are embedded between two steps of the progress bar.
BATCH_ROWS = 512
# A model cannot read a text if it knows no token for this share of the characters.
MOST_UNKNOWN = 0.2


def load(model: Model) -> Callable[[list[str]], Any]:
    loaded: Any = model
    if isinstance(model, str):
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise ImportError("a model's name needs sentence-transformers: pip install 'batchdedup[embed]'") from None
        loaded = SentenceTransformer(model)
    if hasattr(loaded, "max_seq_length"):
        return lambda texts: encode_whole(loaded, texts)
    if not callable(loaded):
        raise TypeError(f"a model is a name, or a function from texts to vectors, not {type(model).__name__}")
    return cast(Callable[[list[str]], Any], loaded)


def encode_whole(model: Any, texts: list[str]) -> Any:
    """A model reads only the start of a long text, so all texts with one opening would get one vector.

    Here each is cut into pieces that fit. Its vector is the sum of theirs, weighted by their lengths.
    The texts that the model cannot read would all get one vector too, so they get zeros, which match nothing.
    """
    import numpy as np

    limit = model.max_seq_length
    if not limit or limit == float("inf"):
        return model.encode(texts, show_progress_bar=False)
    tokens = model.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    room = limit - model.tokenizer.num_special_tokens_to_add()
    pieces, owners = [], []
    for owner, (text, offsets) in enumerate(zip(texts, tokens["offset_mapping"], strict=True)):
        cuts = [start for start, _ in offsets[room::room]]
        pieces += [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        owners += [owner] * (len(cuts) + 1)
    vectors = model.encode(pieces, normalize_embeddings=True, show_progress_bar=False)
    sums = np.zeros((len(texts), vectors.shape[1]))
    np.add.at(sums, owners, vectors * np.array([[len(piece)] for piece in pieces]))
    for owner, (ids, offsets) in enumerate(zip(tokens["input_ids"], tokens["offset_mapping"], strict=True)):
        if not is_readable(ids, offsets, model.tokenizer.unk_token_id):
            sums[owner] = 0
    return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-30)


def is_readable(ids: list[int], offsets: list[tuple[int, int]], unknown_id: int | None) -> bool:
    lengths = [end - start for start, end in offsets]
    unknown = sum(length for token, length in zip(ids, lengths, strict=True) if token == unknown_id)
    return unknown < MOST_UNKNOWN * sum(lengths)


def text_columns(names: list[str], text: Any) -> list[str]:
    """Returns the columns that text= names, or else the one that has a usual name."""
    exact = {name.casefold(): name for name in names}
    wanted = [part for spec in values_of(text) for part in ([spec] if spec in names else spec.split(","))]
    wanted = wanted or ["content" if "content" in exact and "text" not in exact else "text"]
    for name in wanted:
        if name.casefold() not in exact:
            raise InputError(f"there is no column {name!r} to embed; choose with text= among: {', '.join(names)}", 2)
    if COLUMN in exact:
        raise InputError(f"there is a column {exact[COLUMN]!r} already; compare it with vector=, or remove it", 2)
    return [name if name in names else exact[name.casefold()] for name in wanted]


def texts_of(table: pa.Table, columns: list[str]) -> list[str]:
    """Returns each row's columns, one on each line."""
    values = [table[name].to_pylist() for name in columns]
    for name, column in zip(columns, values, strict=True):
        if not all(isinstance(value, str | None) for value in column):
            raise InputError(f"the column {name!r} holds {table[name].type}, and only text can be embedded", 2)
    return ["\n".join(part for part in row if part).strip() for row in zip(*values, strict=True)]


class Embedder:
    def __init__(self, model: Model, text: Any, quiet: bool) -> None:
        self.model, self.text, self.quiet = model, text, quiet
        self.encode: Callable[[list[str]], Any] | None = None  # loaded once the columns have been checked

    def column(self, texts: list[str]) -> pa.Array:
        """A row without text gets no vector, and so matches nothing."""
        distinct = list(dict.fromkeys(filter(None, texts)))
        vectors: list[Any] = []
        if distinct:
            self.encode = self.encode or load(self.model)
            found = self.encode(distinct)
            vectors = found.tolist() if hasattr(found, "tolist") else list(found)
        if len(vectors) != len(distinct):
            raise InputError(f"the model returned {len(vectors)} vectors for {len(distinct)} texts", 2)
        by_text = dict(zip(distinct, vectors, strict=True))
        return pa.array([by_text.get(text) for text in texts], pa.list_(pa.float32()))

    def add_to(self, tables: Iterator[pa.Table], show: Callable[[int], None]) -> Iterator[pa.Table]:
        """Yields the tables in slices, with their vectors. It shows how many rows are done."""
        done = 0
        for table in tables:
            columns = text_columns(table.column_names, self.text)
            for start in range(0, len(table) or 1, BATCH_ROWS):
                rows = table.slice(start, BATCH_ROWS)
                yield rows.append_column(COLUMN, self.column(texts_of(rows, columns)))
                done += len(rows)
                show(done)

    def frame(self, frame: Frame) -> Frame:
        """Returns a frame that has the vectors as one more column, for a job to read."""
        columns = text_columns(frame.names, self.text)

        def read(names: list[str]) -> Iterator[pa.Table]:
            progress = Progress(self.quiet)
            tables = frame.read([name for name in frame.names if name in names or name in columns])
            try:
                yield from self.add_to(tables, lambda done: progress.show("embed", done, max(frame.rows, 1)))
            finally:
                progress.clear()

        return Frame(frame.rows, [*frame.names, COLUMN], read, frame.select)
