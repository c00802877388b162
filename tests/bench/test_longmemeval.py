import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

RUNNER = Path(__file__).parents[2] / "bench/longmemeval.py"
DAYS = ("Sun", "Sat", "Fri")


def said(role, content, **labels):
    return {"role": role, "content": content, **labels}


def question(name, kind, text, **sessions):
    filler = [said("user", "Suggest a soup for a cold evening."), said("assistant", "Lentil soup is quick.")]
    sessions = {"filler": filler, **sessions}
    return {
        "question_id": name,
        "question_type": kind,
        "question": text,
        "answer": "",
        "question_date": "2024/03/09 (Sat) 08:00",
        "haystack_session_ids": list(sessions),
        # Not in order, and the first with evidence is later than the question.
        "haystack_dates": [f"2024/03/{10 - number:02} ({DAYS[number]}) 21:15" for number in range(len(sessions))],
        "haystack_sessions": list(sessions.values()),
        "answer_session_ids": [name for name in sessions if name.startswith("answer")],
    }


QUESTIONS = [
    question(
        "q1",
        "single-session-user",
        "What colour is my kayak?",
        answer_1=[said("user", "My kayak is a bright orange colour.", has_answer=True), said("assistant", "Nice.")],
    ),
    question(
        "q2",
        "multi-session",
        "Which instruments do I practise?",
        answer_1=[said("user", "Of all instruments I practise the oboe most.", has_answer=True)],
        answer_2=[said("user", "Banjo on Fridays.", has_answer=True)],  # shares no word with the question
    ),
    question(
        "q3",
        "single-session-assistant",
        "Which glue did you recommend for plywood?",
        answer_1=[
            said("user", "The shelf came apart.", has_answer=False),
            said("assistant", "I recommend epoxy glue for plywood.", has_answer=True),
        ],
    ),
    question("q4_abs", "single-session-user", "What is my parrot called?"),
]


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "questions.json"
    path.write_text(json.dumps(QUESTIONS, indent=1))
    return path


def run(*arguments):
    return subprocess.run([sys.executable, RUNNER, *arguments], capture_output=True, text=True)


def test_recall_by_session_and_by_turn(data):
    result = json.loads(run(data).stdout)
    assert result["left out"] == {"abstention": 1, "no evidence": 1}
    recall = result["recall"]
    assert recall["all"]["questions"] == 2
    for level in ("session", "turn"):
        assert recall["single-session-user"][f"{level} recall_all@5"] == 1
        assert recall["multi-session"][f"{level} recall_any@5"] == 1
        assert recall["multi-session"][f"{level} recall_all@5"] == 0
        assert recall["all"][f"{level} recall_all@10"] == 0.5


def test_the_assistants_turns_count_on_request(data):
    result = json.loads(run(data, "--all-turns", "--first", "3").stdout)
    assert result["left out"] == {"abstention": 0, "no evidence": 0}
    assert result["recall"]["single-session-assistant"]["turn recall_all@5"] == 1


def test_many_turns_of_one_session_take_one_place_among_sessions():
    runner = import_module("longmemeval")
    entry = question("q", "k", "?", long=[said("user", "x")] * 7, answer=[said("user", "y", has_answer=True)])
    case = runner.instance(entry, all_turns=False)
    ranked = [ref for ref, session in case.session_of.items() if session == "long"] + list(case.evidence)
    scores = runner.scores(case, ranked)
    assert (scores["turn recall_any@5"], scores["turn recall_any@10"], scores["session recall_any@5"]) == (0, 1, 1)


def test_a_file_is_read_in_pieces(data, monkeypatch):
    runner = import_module("longmemeval")
    monkeypatch.setattr(runner, "READ_CHARS", 37)
    assert list(runner.entries(data)) == QUESTIONS


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{}", "not a JSON list"), ('[{"question', "cut short"), ('[{"qa": []}]', "item 1"), ("[]", "no question")],
)
def test_another_file_is_refused(data, text, cause):
    data.write_text(text)
    done = run(data)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
