import contextlib
import datetime
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import batchdedup
import deltalake
import pandas as pd
import pytest
from batchdedup import _process
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

ROOT = Path(__file__).parents[2]
SAMPLE = "testdata/sample.parquet"


@pytest.fixture(autouse=True)
def in_a_folder_with_testdata(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testdata", tmp_path / "testdata")
    monkeypatch.chdir(tmp_path)


def test_every_command_has_a_function():
    commands = {name for name in _process.flag_types() if name.split()[0] not in ("task", "completion", "help")}
    assert {name.replace(" ", "_") for name in commands - {"index"}} <= set(batchdedup.__all__)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_examples_of_the_manual(page):
    """Examples that need a service or the reader's own files are fenced as pycon."""
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(block, names)


def test_result_and_what_takes_one():
    result = batchdedup.run(Path(SAMPLE), "result", keep=["longest"], write_pairs=True, overwrite=False, scope=None)
    dropped = [row for row in result.clusters.to_table().to_pylist() if not row["keep"]]
    assert len(dropped) == result.summary["dropped"] > 0
    assert result.pairs.count_rows() >= len(dropped)
    assert sorted(batchdedup.export(result, "ids").split()) == sorted(str(row["id"]) for row in dropped)
    assert batchdedup.explain(result, dropped[0]["id"])["duplicate_of"] == dropped[0]["duplicate_of"]
    assert batchdedup.filter(result)["kept"] == result.summary["kept"]
    assert batchdedup.plan(threshold=0.7)["settings"]["threshold"] == 0.7


def test_index():
    Path("-a.csv").write_text('id,"body, plain"\n-1,one two three four five six\n')
    night = batchdedup.run("-a.csv", "night", index="index", text=["body, plain"], date=datetime.date(2026, 1, 2))
    assert night.summary["index"]["date"].startswith("2026-01-02")
    answers = batchdedup.query("index", ["one two three\nfour five six", "", "other words"])
    assert [len(answer["matches"]) for answer in answers] == [1, 0, 0]
    assert batchdedup.explain("index", "-1")["keep"]
    assert batchdedup.index_check("index") == batchdedup.index_info("index")
    assert batchdedup.index_rebuild("index", "rebuilt", threshold=0.5).summary["settings"]["threshold"] == 0.5
    assert len(batchdedup.index_log("index")["nights"]) == 2


def test_many_inputs():
    paths = [Path(f"{i}.jsonl") for i in range(150)]
    for path in paths:
        path.write_text('{"text": "the same"}\n')
    assert batchdedup.run(paths, "result").summary["kept"] == 1


def test_failures_and_warnings_have_the_real_message():
    with pytest.raises(batchdedup.InputError, match="absent.parquet") as raised:
        batchdedup.run("absent.parquet", "result")
    assert raised.value.exit_code == 2
    with pytest.raises(batchdedup.InputError, match="want a number above 0"):
        batchdedup.run(SAMPLE, "result", threshold=-1)
    with pytest.warns(batchdedup.BatchdedupWarning, match="alike|unrelated") as warned:
        batchdedup.run(SAMPLE, "result", features="chars", width=3)
    assert warned[0].filename == __file__


def test_a_notebook_shows_progress_and_the_report(monkeypatch):
    shell = InteractiveShell.instance()
    monkeypatch.setattr(shell, "kernel", object(), raising=False)
    with capture_output() as shown:
        result = batchdedup.run(SAMPLE, "result")
    assert "<progress" in shown.outputs[0].data["text/html"]
    page = shell.display_formatter.format(result)[0]["text/html"]
    assert f"dropped={result.summary['dropped']}" in page
    assert "would be dropped&lt;/h1&gt;" in page


def test_an_interrupt_stops_the_child():
    """A notebook interrupts only Python. The binary waits for queries that never come."""
    os.mkfifo("queries")
    batchdedup.run(SAMPLE, "night", index="index")
    script = """
from batchdedup import _process
_process.SECONDS_TO_STOP = 1
_process.call("query", ["queries"], {"index": "index", "lines": True})"""
    python = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    queries = None
    while queries is None:
        assert python.poll() is None, python.stderr.read()
        time.sleep(0.5)
        with contextlib.suppress(OSError):  # until the binary has opened its end
            queries = os.open("queries", os.O_WRONLY | os.O_NONBLOCK)
    python.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in python.communicate(timeout=60)[1]
    with pytest.raises(BrokenPipeError):
        os.write(queries, b"is anyone reading?\n")
    os.close(queries)


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_copy_keeps_an_index_that_pandas_stores_as_a_range(kind):
    frame = pd.DataFrame({"text": ["mint", "mint", "sage"]}, index=pd.RangeIndex(100, 106, 2, name="key"))
    getattr(frame, f"to_{kind}")(f"rows.{kind}")
    batchdedup.run(f"rows.{kind}", out="result")
    batchdedup.filter("result")
    copy = getattr(pd, f"read_{kind}")(f"result/kept/rows.{kind}")
    pd.testing.assert_frame_equal(copy, frame.loc[[100, 104]])


def test_nothing_is_written_where_a_vacuum_would_delete_it():
    deltalake.write_deltalake("table", pd.DataFrame({"text": ["mint", "mint"]}))
    for places in {"out": "table/result"}, {"out": "result", "index": "table/index"}:
        with pytest.raises(batchdedup.InputError, match="a vacuum would delete it"):
            batchdedup.run("table", **places)
    batchdedup.run("table", out="result", index="table/_index")
    assert Path("table/_index/manifest").exists()
