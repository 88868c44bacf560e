"""Turns whatever is given as an input, a reference or `against` into paths. Data in memory is written to a folder."""

import glob
import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _keywords
from ._process import call, values_of
from ._tables import Frame, Source, find_frame, list_frame, write_arrow

# An index of data in memory must be made with the same values of these as the job that uses it.
MATCHING_KEYWORDS = (
    "text",
    "scope",
    *_keywords._RunMatching.__annotations__,
    *_keywords._RunStudyingSketches.__annotations__,
)


def is_path(text: str) -> bool:
    return "://" in text.partition(" ")[0] or os.path.exists(text) or len(text) < 1000 and any(glob.iglob(text))


def parts_of(source: Any) -> list[str | Frame]:
    """Returns the paths and the frames in a source. A list of strings holds texts if some have spaces and none is a path."""
    if frame := find_frame(source):
        return [frame]
    if isinstance(source, Mapping):
        if "folder" not in source:
            raise TypeError("a dict is an input only if filter has returned it; make a table of columns with pyarrow.table")
        return [source["folder"]]
    if isinstance(source, str) or not isinstance(source, Iterable):
        return [*values_of(source)]
    items = list(source)
    if any(isinstance(item, Mapping) and not ("folder" in item or find_frame(item)) for item in items):
        return [list_frame(items)]
    are_strings = all(isinstance(item, str | None) for item in items)
    has_prose = are_strings and any(item and (len(item.split()) > 1 or not item.isascii()) for item in items)
    if has_prose and not any(item and is_path(item) for item in items):
        return [list_frame(items)]
    return [part for item in items for part in parts_of(item)]


class Stash:
    """The folder in which a job's data lies. It is made only if there is any."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def save(self, frame: Frame, stem: str, position_column: str | None = None) -> str:
        """Names a file by its content and leaves one that is there, so that the same call can resume."""
        if "://" in self.folder:
            raise TypeError("data in memory needs a local out=; for a result in a bucket, write the data there first")
        os.makedirs(self.folder, exist_ok=True)
        partial = Path(self.folder, f".{os.getpid()}.partial")
        try:
            write_arrow(partial, frame.read([name for name in frame.names if name != position_column]), position_column)
            digest = hashlib.sha256()
            with partial.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
            path = Path(self.folder, f"{stem}-{digest.hexdigest()[:12]}.arrow")
            if not path.exists():
                partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        return str(path)

    def paths(self, source: Source, stem: str) -> list[str]:
        return [part if isinstance(part, str) else self.save(part, stem) for part in parts_of(source)]

    def index(self, frame: Frame, flags: Mapping[str, Any]) -> str:
        """Returns an index of a frame. It needs ids, and any of the frame's own may repeat, so it takes the positions."""
        settings = {keyword: flags.get(keyword) for keyword in MATCHING_KEYWORDS}
        data = self.save(frame, "against", "id")
        index = f"{data}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:12]}"
        call(
            "run",
            [data],
            {**settings, "index": index, "out": f"{index}-night", "max_change": 1, "skip_done": True, "quiet": True},
        )
        return index

    def flags(self, flags: Mapping[str, Any]) -> dict[str, Any]:
        """Returns flags with paths in place of data."""
        placed = dict(flags)
        if flags.get("reference") is not None:
            placed["reference"] = self.paths(flags["reference"], "reference")
        if flags.get("against") is not None:
            placed["against"] = [
                part if isinstance(part, str) else self.index(part, flags) for part in parts_of(flags["against"])
            ]
        return placed
