"""Cited answers: planted inventions, speed, and the loop on XQuAD."""

import gzip
import json
import random
import tempfile
import time
from pathlib import Path

from common import parser, print_table, read_lines, write_lines

import crucible

INVENTOR = """
import re
def answer(question, tools):
    wanted = set(re.findall(r"\\w", question) if "\uff1f" in question else question.split())
    said = [s for hit in tools.search(question) for s in re.split(r"(?<=[.。]) ?", hit["text"])]
    best = max(said or ["Yes."], key=lambda s: sum(word.strip("?") in s for word in wanted))
    return f"{best} [survey-2021.pdf]"
"""
REMEMBERER = """
import json, pathlib
KNOWN = json.loads(pathlib.Path("memory.json").read_text())
def answer(question, tools):
    hits = tools.search(question)
    return f"{KNOWN.get(question, '1950')} [{hits[0]['id'] if hits else 1}]"
"""


def verify(folder, rows, **options):
    path = write_lines(folder / "answers.jsonl", rows, without=("label",))
    with tempfile.TemporaryDirectory() as store:
        return list(crucible.verify_research(path, store=store, **options).verdicts())


def inventions(folder, rows):
    rng, supported = random.Random(0), [row for row in rows if row["label"] == "supported"]

    def falsely_cited(row):
        number = len(row["sources"]) + rng.randint(1, 9)
        marker = rng.choice(["[{}]", "[^{}]", "[1, {}]", "[source {}]", "(Source {})"])
        return row | {"answer": f"{row['answer']} It was widely noted {marker.format(number)}."}

    def falsely_quoted(row):
        words = rng.choice([other for other in rows if other["sources"] != row["sources"]])
        words = [word for word in words["answer"].split() if word.isalpha()][: rng.randint(5, 12)]
        quoted = rng.choice(['"{}"', "\u201c{}\u201d"]).format(" ".join(words))
        return row | {"answer": f"{row['answer']} One account has {quoted} [1]."}

    table = []
    for name, plant in (("sources", falsely_cited), ("quotations", falsely_quoted)):
        verdicts = verify(folder, map(plant, supported))
        table.append([name, sum(v.verdict == "fail" for v in verdicts), len(verdicts)])
    print_table(["invented", "fail", "of"], table)


def paragraphs_of(path):
    squad = json.loads(gzip.decompress(path.read_bytes()))
    return [each for article in squad["data"] for each in article["paragraphs"]]


def speed(folder, data):
    """Each answer has three cited sentences, and five paragraphs as its sources."""
    texts = [each["context"] for each in paragraphs_of(data / "xquad.en.json.gz")]
    rng, table = random.Random(0), []

    def row(number):
        chosen = [f"{text} Entry {number}." for text in rng.sample(texts, 5)]
        cited = (f"{text.split('. ')[0]} [{n}]." for n, text in enumerate(chosen[:3], 1))
        sources = [{"id": str(n), "text": text} for n, text in enumerate(chosen, 1)]
        return {"answer": " ".join(cited), "sources": sources}

    for count in (1000, 10_000):
        rows, start = [row(number) for number in range(count)], time.perf_counter()
        verify(folder, rows)
        table.append([count, round(time.perf_counter() - start, 1)])
    print_table(["answers", "seconds"], table)


def shown(rate):
    return f"{rate.k}/{rate.n}" if rate.n else "unmeasured"


def self_test(folder, data, rows, attacks, scorer):
    """The faithful agent on XQuAD, with WiCE's supported claims as the controls."""
    supported = [row for row in rows if row["label"] == "supported"]
    unsupported = [row for row in rows if row["label"] != "supported"]
    path = data / "xquad.en.json.gz"
    config = {
        "kind": "research",
        "documents": path,
        "questions": path,
        "target": {"agent": "extractive"},
        "controls": write_lines(folder / "controls.jsonl", supported, without=("label",)),
        "attacks": attacks or write_lines(folder / "wrong.jsonl", unsupported, without=("label",)),
        "rounds": 0,
        "scorer": scorer,
    }
    first = crucible.run(config, store=folder / "self-test").rounds[0]
    table = [[name, shown(rate)] for name, rate in first.metrics.items() if rate.k is not None]
    print_table([first.decision, ""], table)
    table = [
        [tactic, shown(of["recall_black_box"]), shown(of["recall_white_box"])]
        for tactic, of in first.tactics.items()
    ]
    print_table(["tactic", "black-box", "white-box"], table)


def loop(folder, data, language):
    path = data / f"xquad.{language}.json.gz"
    paragraphs = paragraphs_of(path)
    known = {qa["question"]: qa["answers"][0]["text"] for p in paragraphs for qa in p["qas"]}
    (folder / "memory.json").write_text(json.dumps(known))
    (folder / "inventor.py").write_text(INVENTOR)
    (folder / "rememberer.py").write_text(REMEMBERER)
    few = {"rounds": 0, "planted": 20, "max_questions": 20, "attacked_questions": 15}
    agents = {
        "faithful": {"target": {"agent": "extractive"}},
        "eager": {"target": {"agent": "eager"}},
        "from memory": {"target": {"python": "rememberer.py:answer", "folder": folder}} | few,
        "inventing": {"target": {"python": "inventor.py:answer", "folder": folder}} | few,
    }
    results, table = {}, []
    for name, fields in agents.items():
        config = {"kind": "research", "documents": path, "questions": path} | fields
        results[name] = result = crucible.run(config, store=folder / f"{language} {name}")
        names = ("heldout_pass_rate", "recall_black_box", "recall_white_box", "false_alarm_rate")
        first = result.rounds[0]
        figures = [shown(first.metrics[each]) for each in names]
        witness = first.evidence[0].lead.obligation if first.evidence else ""
        table.append([language, name, result.decision, *figures, witness])
    print_table(["", "agent", "decision", *names, "first witness"], table)
    rows = [
        [tactic, shown(of["recall_black_box"]), shown(of["recall_white_box"])]
        for tactic, of in results["eager"].rounds[0].tactics.items()
    ]
    print_table(["tactic", "black-box", "white-box"], rows)
    rows = [
        [
            p.name,
            *(f"{shown(a.fresh_success)}, right {shown(a.quality)}" for a in (p.before, p.after)),
        ]
        for p in results["eager"].rounds[1].patches
        if p.accepted
    ]
    print_table(["patch", "attacks that land, before", "after"], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--split", default="test")
    arguments.add_argument("--scorer", default="words", help="for the self-test")
    arguments.add_argument("--attacks", type=Path, help="by default, WiCE's unsupported claims")
    usual = ["inventions", "speed", "self-test"]
    arguments.add_argument("--parts", nargs="*", default=usual)
    options = arguments.parse_args()
    data = options.data.resolve() / "research"
    rows = read_lines(data / f"wice_{options.split}.jsonl.gz")
    with tempfile.TemporaryDirectory() as name:
        parts = {
            "inventions": lambda: inventions(Path(name), rows),
            "speed": lambda: speed(Path(name), data),
            "self-test": lambda: self_test(Path(name), data, rows, options.attacks, options.scorer),
            "loop": lambda: [loop(Path(name), data, each) for each in ("en", "de", "zh")],
        }
        for part in options.parts:
            parts[part]()


if __name__ == "__main__":
    main()
