"""A table as people save it reads as the clean one does, or names the cause."""

from pathlib import Path

import numpy as np
import pytest
from fraud import table

from crucible import CrucibleError
from crucible.domains.tabular.config import TabularDataConfig
from crucible.domains.tabular.spec.dataset import read_dataset

FRAME = table(400).assign(amount=lambda frame: (frame.amount * 20).round(2))
LINES = FRAME.to_csv(index=False).splitlines()


def read(name):
    data = read_dataset(TabularDataConfig(path=name, label="is_fraud"), np.random.default_rng(0))
    return data.schema, np.sort(np.concatenate([data.train.rows, data.holdout.rows]), axis=0)


def saved(lines):
    Path("table.csv").write_text("\n".join(lines) + "\n")
    return "table.csv"


def excel():
    FRAME.to_excel("table.xlsx", index=False, startrow=2)
    return "table.xlsx"


def partitioned():
    for value, part in FRAME.groupby("is_fraud"):
        (folder := Path(f"parts/is_fraud={value}")).mkdir(parents=True)
        pytest.importorskip("duckdb").from_df(part.drop(columns="is_fraud")).write_parquet(
            str(folder / "0.parquet")
        )
    return "parts"


def respelled(**columns):
    return saved(FRAME.assign(**columns).to_csv(index=False).splitlines())


VARIANTS = {
    "excel": excel,
    "partitioned": partitioned,
    "a line of spaces": lambda: saved([*LINES[:9], "   ", *LINES[9:]]),
    "a title": lambda: saved(["Payments in May", "", *LINES]),
    "money": lambda: respelled(amount=FRAME.amount.map("${:,.2f}".format)),
    "a total row": lambda: saved([*LINES, "Total" + "," * LINES[0].count(",")]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_it_reads_as_the_clean_file(name):
    _, clean = read(saved(LINES))
    assert np.array_equal(read(VARIANTS[name]())[1], clean, equal_nan=True)


@pytest.mark.parametrize("word", ["n/a", "?", "-", "#N/A", "missing"])
def test_the_usual_spellings_of_missing(word):
    kept = FRAME.index % 9 > 0
    _, clean = read(respelled(amount=FRAME.amount.where(kept)))
    _, ours = read(respelled(amount=FRAME.amount.astype(object).where(kept, word)))
    assert np.array_equal(ours, clean, equal_nan=True)


def test_a_date_in_words_is_a_date():
    schema, _ = read(respelled(day=[f"{1 + n % 28} Aug 2024" for n in FRAME.index]))
    assert schema.columns[schema.index["day"]].kind == "time"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([*LINES[:9], LINES[9] + ",1,2", *LINES[10:]], "[Ll]ine 10"),
        ([LINES[0], ",".join(["unit"] * (LINES[0].count(",") + 1)), *LINES[1:]], "header"),
    ],
)
def test_what_cannot_be_read_is_named(lines, cause):
    with pytest.raises(CrucibleError, match=cause):
        read(saved(lines))
