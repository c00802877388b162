import tomllib
from importlib import import_module

import pytest


def test_every_label_of_the_coding_set_names_a_record():
    paths = list(import_module("coding").SET.glob("*.toml"))
    assert paths
    for path in paths:
        project = tomllib.loads(path.read_text(encoding="utf-8"))
        turns = [turn[0] for talk in project["conversations"] for turn in talk["turns"]]
        names = [*project["facts"], *project["later_facts"], *turns]
        assert len(names) == len(set(names))
        for kind, questions in project["questions"].items():
            for question in questions:
                assert {*question.get("answer", ()), *question.get("wrong", ())} <= set(names)
                assert ("answer" in question) != (kind in ("unrecorded", "unrelated"))


@pytest.mark.parametrize(
    ("found", "rank"),
    [(["new", "old"], 1), (["other", "new"], 2), (["old", "new"], None), (["other"], None), ([], None)],
)
def test_an_answer_below_what_it_replaced_does_not_count(found, rank):
    assert import_module("coding").rank_of_answer([{name} for name in found], {"new"}, {"old"}) == rank


def figures(search_seconds, add_seconds):
    search, add = ({"wall": seconds, "cpu": seconds} for seconds in (search_seconds, add_seconds))
    return {
        "install": {"version": "1"},
        "memories": 100,
        "search": {"median": search},
        "ingest": {"single": {"count": 100, "findable": add}},
    }


def test_targets_are_judged_against_the_best_peer(capsys):
    results = {"rotulus": figures(0.01, 0.1), "mem0": figures(0.04, 9), "mempalace": figures(0.9, 2)}
    report = import_module("peers_report")
    assert not report.show(results)
    lines = capsys.readouterr().out.splitlines()
    rows = {cells[0]: cells[1:] for line in lines if (cells := [cell.strip() for cell in line.split("|")[1:-1]])}
    assert rows["Warm search, median"] == ["mem0", "4.00 (4.00)", "10", "missed"]
    assert rows["One add a call, until findable"] == ["mempalace", "20.00 (20.00)", "10", "met"]
    assert rows["Memory while serving"][-1] == "not measured"
