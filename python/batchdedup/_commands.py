"""A function for each command. Those that write no result return what the command prints under --json."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, overload

from . import _keywords
from ._frames import Data, clean_data
from ._help import takes
from ._process import Location, call, flag_arguments, output
from ._result import Result
from ._sources import Stash
from ._tables import Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

# More inputs than this go through standard input, as a command line has a limit.
MOST_ARGUMENTS = 100


def _read(command: str, inputs: Source, flags: Mapping[str, Any], stash: Stash) -> dict[str, Any]:
    flag_arguments(command, dict.fromkeys(flags))  # refuses a wrong keyword before any data is written
    flags = stash.flags(flags)
    # A name that starts with a hyphen must not pass for a flag.
    paths = [os.path.join(os.curdir, path) if path.startswith("-") else path for path in stash.paths(inputs, "data")]
    if len(paths) > MOST_ARGUMENTS and not flags.get("inputs_from"):
        return call(command, [], {**flags, "inputs_from": "-"}, os.fsencode("\n".join(paths)))
    return call(command, paths, flags)


def _beside(out: Location) -> Stash:
    """A result refers to its input, so data in memory stays in a folder beside it."""
    folder = os.fspath(out)
    return Stash((folder.rstrip("/") if "://" in folder else os.path.abspath(folder)) + ".input")


def _job(command: str, inputs: Source, out: Location, flags: Mapping[str, Any]) -> Result:
    return Result(out, _read(command, inputs, {"out": out, **flags}, _beside(out)))


def _plan(command: str, inputs: Source, flags: Mapping[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="batchdedup-") as scratch:
        return _read(command, inputs, flags, Stash(scratch))


@overload
def clean(inputs: Source, out: Location, **flags: Unpack[_keywords.Clean]) -> Result: ...
@overload
def clean(inputs: Data, out: None = None, **flags: Unpack[_keywords.Clean]) -> Data: ...
@takes(_keywords.Clean)
def clean(inputs: Any, out: Location | None = None, **flags: Unpack[_keywords.Clean]) -> Any:
    """Removes the leaks of a `reference`, then duplicates, then repeated passages.

    With `out`, it writes a copy, a data card and a report there. Without, it takes data in memory and returns it cleaned.
    """
    return clean_data(inputs, flags) if out is None else _job("clean", inputs, out, flags)


@takes(_keywords.Run)
def run(inputs: Source, out: Location, **flags: Unpack[_keywords.Run]) -> Result:
    """Finds near-duplicates in files, tables, a result or data in memory, and writes a verdict for each row."""
    return _job("run", inputs, out, flags)


@takes(_keywords.Spans)
def spans(inputs: Source, out: Location, **flags: Unpack[_keywords.Spans]) -> Result:
    """Finds the passages that repeat."""
    return _job("spans", inputs, out, flags)


@takes(_keywords.Leaks)
def leaks(inputs: Source, out: Location, *, reference: Source, **flags: Unpack[_keywords.Leaks]) -> Result:
    """Finds the documents that hold items of a benchmark."""
    return _job("leaks", inputs, out, {"reference": reference, **flags})


@takes(_keywords.Moves)
def moves(
    old: Source | None = None, new: Source | None = None, *, out: Location, **flags: Unpack[_keywords.Moves]
) -> Result:
    """Finds where each vanished URL went, from two crawls or an `index`."""
    crawls = {name: _beside(out).paths(crawl, name) for name, crawl in (("old", old), ("new", new)) if crawl is not None}
    return Result(out, call("moves", [], {**crawls, "out": out, **flags}))


@takes(_keywords.MovesCheck)
def moves_check(result: Location, site: str, **flags: Unpack[_keywords.MovesCheck]) -> dict[str, Any]:
    """Asks a site for each old URL, to see that it reaches its target in one hop."""
    return call("moves check", [result], {"site": site, **flags})


@takes(_keywords.Plan)
def plan(inputs: Source = (), **flags: Unpack[_keywords.Plan]) -> dict[str, Any]:
    """Predicts what `run` would do with the same flags."""
    return _plan("plan", inputs, flags)


@takes(_keywords.PlanSpans)
def plan_spans(inputs: Source, **flags: Unpack[_keywords.PlanSpans]) -> dict[str, Any]:
    """Predicts what `spans` would do with the same flags."""
    return _plan("plan spans", inputs, flags)


@takes(_keywords.PlanLeaks)
def plan_leaks(inputs: Source, *, reference: Source, **flags: Unpack[_keywords.PlanLeaks]) -> dict[str, Any]:
    """Predicts what `leaks` would do with the same flags."""
    return _plan("plan leaks", inputs, {"reference": reference, **flags})


@takes(_keywords.Report)
def report(result: Location, **flags: Unpack[_keywords.Report]) -> dict[str, Any]:
    """Writes a result's report, whose path is under "file"."""
    return call("report", [result], flags)


@takes(_keywords.Filter)
def filter(result: Location, **flags: Unpack[_keywords.Filter]) -> dict[str, Any]:
    """Writes a copy of a result's input without what it drops, whose path is under "folder"."""
    return call("filter", [result], flags)


@overload
def export(source: Location, to: str, *, out: Location, **flags: Unpack[_keywords.Export]) -> dict[str, Any]: ...
@overload
def export(source: Location, to: str, *, out: None = None, **flags: Unpack[_keywords.Export]) -> str: ...
@takes(_keywords.Export)
def export(
    source: Location, to: str, *, out: Location | None = None, **flags: Unpack[_keywords.Export]
) -> dict[str, Any] | str:
    """Writes a result or an index for another system. Without `out`, returns the text."""
    if out is None:
        return output("export", [source], {"to": to, **flags}, as_json=False).decode(errors="surrogateescape")
    return call("export", [source], {"to": to, "out": out, **flags})


@takes(_keywords.Apply)
def apply(source: Location, **flags: Unpack[_keywords.Apply]) -> dict[str, Any]:
    """Removes the dropped rows from the table that was read, or from the search engine that `to` names."""
    return call("apply", [source], flags)


@takes(_keywords.Pull)
def pull(url: str, out: Location, **flags: Unpack[_keywords.Pull]) -> dict[str, Any]:
    """Saves a search engine's index as input for `run`."""
    return call("pull", [url], {"out": out, **flags})


@takes(_keywords.Explain)
def explain(source: Location, id: str | int, **flags: Unpack[_keywords.Explain]) -> dict[str, Any]:
    """Says why a document of a result or an index is kept or dropped."""
    return call("explain", [source, id], flags)


@takes(_keywords.Compare)
def compare(first: Location, second: Location, **flags: Unpack[_keywords.Compare]) -> dict[str, Any]:
    """Measures how alike two files are."""
    return call("compare", [first, second], flags)


@overload
def query(index: Location, text: str | None = None, **flags: Unpack[_keywords.Query]) -> dict[str, Any]: ...
@overload
def query(index: Location, text: list[str], **flags: Unpack[_keywords.Query]) -> list[dict[str, Any]]: ...
@takes(_keywords.Query)
def query(
    index: Location, text: str | list[str] | None = None, **flags: Unpack[_keywords.Query]
) -> dict[str, Any] | list[dict[str, Any]]:
    """Lists the indexed documents most like a text, or like the document `id`. A list of texts gives a list of answers."""
    if (text is None) == (flags.get("id") is None):
        raise TypeError("query takes either a text or an id")
    if "lines" in flags:
        raise TypeError("query takes a list of texts in place of lines=True")
    if text is None or isinstance(text, str):
        return call("query", [], {"index": index, **flags}, (text or "").encode())
    lines = "".join(one.replace("\n", " ") + "\n" for one in text)
    answers = output("query", [], {"index": index, "lines": True, **flags}, lines.encode())
    return [json.loads(answer) for answer in answers.splitlines()]


@takes(_keywords.IndexInfo)
def index_info(index: Location, **flags: Unpack[_keywords.IndexInfo]) -> dict[str, Any]:
    """Describes an index."""
    return call("index info", [index], flags)


@takes(_keywords.IndexLog)
def index_log(index: Location, **flags: Unpack[_keywords.IndexLog]) -> dict[str, Any]:
    """Lists the nights of an index."""
    return call("index log", [index], flags)


@takes(_keywords.IndexCheck)
def index_check(index: Location, **flags: Unpack[_keywords.IndexCheck]) -> dict[str, Any]:
    """Reads all of an index, and raises an Error if it is damaged."""
    return call("index check", [index], flags)


@takes(_keywords.IndexCompact)
def index_compact(index: Location, **flags: Unpack[_keywords.IndexCompact]) -> dict[str, Any]:
    """Merges the segments of an index."""
    return call("index compact", [index], flags)


@takes(_keywords.IndexRollback)
def index_rollback(index: Location, out: Location, **flags: Unpack[_keywords.IndexRollback]) -> Result:
    """Undoes the last night. The result holds the work list that undoes it in a search engine."""
    return Result(out, call("index rollback", [index], {"out": out, **flags}))


@takes(_keywords.IndexRebuild)
def index_rebuild(index: Location, out: Location, **flags: Unpack[_keywords.IndexRebuild]) -> Result:
    """Gives an index new matching flags, without its input. The result holds the work list."""
    return Result(out, call("index rebuild", [index], {"out": out, **flags}))
