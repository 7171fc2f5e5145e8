import gzip
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crucible import CrucibleError
from crucible.io import files
from crucible.io.files import read_rows

ROWS = [{"task_id": "a", "solution": "é\u2028"}, {"task_id": "b", "solution": ""}]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
CLEAN = "\n".join(LINES).encode()


def read(content, name="rows.jsonl"):
    Path(name).write_bytes(content)
    return list(read_rows(Path(name)))


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n\r\n") + b"\r\n",
        CLEAN.replace(b"task_id", b" Task_ID"),
        json.dumps(ROWS).encode(),
        json.dumps(ROWS, indent=2).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert [row.fields for row in read(content)] == ROWS
    assert [row.fields for row in read(gzip.compress(content), "rows.GZ")] == ROWS


@pytest.mark.parametrize("broken", [b"{", b"[1]", b"\xff\xfe{}x", b"[" * 100_000, b"A title"])
def test_a_broken_line_costs_that_line_alone(broken):
    first, second, third = read(CLEAN.replace(b"\n", b"\n" + broken + b"\n"))
    assert [first.fields, third.fields] == ROWS
    assert second.problem
    assert second.place == "rows.jsonl line 2"


def test_integers_may_have_thousands_of_digits():
    assert read(b'{"n": 1' + b"0" * 9000 + b"}")[0].fields["n"] == 10**9000


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b" \n", "a.jsonl", "is empty"),
        (CLEAN.decode().encode("utf-16"), "a.jsonl", "not UTF-8"),
        (gzip.compress(CLEAN, mtime=0)[:-12], "a.gz", "not a whole gzip"),
        (b"x" * 2000, "a.jsonl", "has a line, .* of over"),
    ],
)
def test_an_unusable_file_is_named_with_its_cause(content, name, cause, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 1000)
    with pytest.raises(CrucibleError, match=f"{name} .*{cause}"):
        read(content, name)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.text() | st.integers()), min_size=1))
def test_any_rows_come_back_as_written(rows):
    assert [r.fields for r in read("\n".join(map(json.dumps, rows)).encode())] == rows
