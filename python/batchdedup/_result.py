"""A finished result."""

import html
import os
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._process import Location, call

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

# The counts of a summary that say most, for all kinds of result.
HEADLINE_KEYS = ("documents", "kept", "dropped", "spared", "moved", "review", "gone", "seconds")


class Result:
    """The folder that a job has written. It can be given wherever a function takes a folder."""

    def __init__(self, out: Location, summary: dict[str, Any]) -> None:
        location = os.fspath(out)
        self.out = location if "://" in location else os.path.abspath(location)
        self.summary = summary

    def table(self, name: str) -> "Dataset":
        """Returns a folder of Parquet files of the result."""
        import pyarrow.dataset  # it imports pandas, which is slow

        folder = re.sub(r"^s3a://", "s3://", self.out).rstrip("/")
        return pyarrow.dataset.dataset(f"{folder}/{name}", format="parquet")

    @property
    def clusters(self) -> "Dataset":
        """The verdict on each input row."""
        return self.table("clusters")

    @property
    def documents(self) -> "Dataset":
        """What becomes of each input row, from `clean`, `spans` or `leaks`."""
        return self.table("documents")

    @property
    def kept(self) -> str:
        """The folder of the copy that `clean` or `filter` has written."""
        return self.out.rstrip("/") + "/kept"

    @property
    def spared(self) -> "Dataset":
        """The documents that resemble a kept one but are no copy of it, if the summary counts any."""
        return self.table("spared")

    @property
    def pairs(self) -> "Dataset":
        """The similar pairs, after `write_pairs=True`."""
        return self.table("pairs")

    @property
    def changes(self) -> "Dataset":
        """The earlier documents whose verdicts a night has changed."""
        return self.table("changes")

    @property
    def spans(self) -> "Dataset":
        """The repeated passages that `spans` has found."""
        return self.table("spans")

    @property
    def leaks(self) -> "Dataset":
        """Each benchmark item in each document, from `leaks`."""
        return self.table("leaks")

    @property
    def items(self) -> "Dataset":
        """Every benchmark item with its count of documents, from `leaks`."""
        return self.table("items")

    @property
    def moves(self) -> "Dataset":
        """The verdict on each vanished URL, from `moves`."""
        return self.table("moves")

    def __fspath__(self) -> str:
        return self.out

    def __repr__(self) -> str:
        counts = "".join(f", {key}={self.summary[key]}" for key in HEADLINE_KEYS if key in self.summary)
        return f"Result({self.out!r}{counts})"

    def _repr_html_(self) -> str:
        """Shows the summary and the report in a notebook, and leaves the folder as it is."""
        heading = f"<p><code>{html.escape(repr(self))}</code></p>"
        try:
            with tempfile.TemporaryDirectory(prefix="batchdedup-") as scratch:
                file = Path(scratch, "report.html")
                call("report", [self], {"out": file, "quiet": True})
                page = html.escape(file.read_text("utf-8"))
        except Error as error:
            return f"{heading}<p>No report: {html.escape(str(error))}</p>"
        attributes = 'title="Report" sandbox="allow-scripts allow-downloads" style="width: 100%; height: 45em; border: 0"'
        return f'{heading}<iframe {attributes} srcdoc="{page}"></iframe>'
