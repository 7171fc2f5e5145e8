"""What the benchmarks share: the data folder, and JSON Lines."""

import argparse
import gzip
import json
import sys
from pathlib import Path

sys.set_int_max_str_digits(0)


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of public data")
    return arguments


def read_lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return [json.loads(line) for line in file]


def write_lines(path, rows, without=()):
    with open(path, "w") as file:
        for row in rows:
            print(json.dumps({k: v for k, v in row.items() if k not in without}), file=file)
    return path


def write_unlabelled(path, solutions):
    labels = ("label", "passes_tests", "failing_plus_input", "kind", "witness", "needle")
    return write_lines(path, solutions, without=labels)


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
