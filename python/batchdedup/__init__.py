"""Find near-duplicate documents in very large corpora.

`dedup` and `clean` take a data frame, and return one, and `embed` adds vectors to files. Each other function runs the
command of its name. Its keywords are that command's flags, with underscores for hyphens:
`help(batchdedup.run)` lists those of `run`.
"""

from ._commands import (
    apply,
    clean,
    compare,
    explain,
    export,
    filter,
    index_check,
    index_compact,
    index_info,
    index_log,
    index_rebuild,
    index_rollback,
    leaks,
    moves,
    moves_check,
    plan,
    plan_leaks,
    plan_spans,
    pull,
    query,
    report,
    run,
    spans,
)
from ._embed import embed
from ._errors import BatchdedupWarning, Error, GuardError, InputError
from ._frames import dedup, verdicts
from ._result import Result

__all__ = [
    "BatchdedupWarning",
    "Error",
    "GuardError",
    "InputError",
    "Result",
    "apply",
    "clean",
    "compare",
    "dedup",
    "embed",
    "explain",
    "export",
    "filter",
    "index_check",
    "index_compact",
    "index_info",
    "index_log",
    "index_rebuild",
    "index_rollback",
    "leaks",
    "moves",
    "moves_check",
    "plan",
    "plan_leaks",
    "plan_spans",
    "pull",
    "query",
    "report",
    "run",
    "spans",
    "verdicts",
]
