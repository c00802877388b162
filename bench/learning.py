"""What is learned with no model from the projects of `learning_set/`, scored against their keys.

    python bench/learning.py CLONES WORK [--held-out] [--blocks]

A project that was used for tuning is read with weights fitted on the others. With --held-out, the projects that were
never used for tuning are read in their place, with the weights in the package. --blocks prints each context block.
`queue_worthy` counts how many of the first candidates that `review` offers are labelled or keyed as worth keeping.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path
from typing import Any

import fit_scorer
from click.testing import CliRunner
from learning_data import Project, conversations, digest, projects

from rotulus.core.values.steps import Voice
from rotulus.facts.extract import pasted, scorer
from rotulus.facts.extract.prose import passages
from rotulus.interfaces.cli.app import app

QUEUE_HEAD = 20


def learn(project: Project) -> tuple[list[dict[str, Any]], list[dict[str, Any]], str]:
    """The facts other than the stack, the candidates in the order of review, and the block."""
    written = project.code / "AGENTS.md"
    written.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as home, chdir(project.code):
        runner = CliRunner(env={"HOME": home, "ROTULUS_HOME": home, "ROTULUS_EMBEDDINGS": "off"})

        def run(*words: str) -> Any:
            done = runner.invoke(app, [*words, "--json"], catch_exceptions=False)
            if done.exit_code:
                raise SystemExit(done.output)
            return json.loads(done.stdout)

        run("crystallize", "--transcripts", str(project.read))
        facts = [fact for fact in run("facts", "--all") if fact["kind"] != "stack"]
        queue = [item for item in run("review", "--list") if item["question"] == "candidate"]
    return facts, queue, written.read_text(encoding="utf-8")


def worthy(facts: list[dict[str, Any]], project: Project) -> list[bool]:
    """Whether each is in the key, or quotes a sentence whose label says that it is at least arguably worth keeping."""
    labels = project.labels("agent") | project.labels("human")
    refs = {item["ref"] for fact in facts for item in fact["evidence"]}
    good = [
        (step.id, step.text[one.start : one.end])
        for steps in conversations(project.read)
        for step in steps
        if step.id in refs and step.voice is not Voice.TOOL
        for one in (pasted.typed(step) if step.voice is Voice.HUMAN else passages(step.text, step.folder))
        if labels.get(digest(one.text))
    ]
    return [
        any(item["ref"] == ref and words in item["quote"] for item in fact["evidence"] for ref, words in good)
        or bool(scored([fact], project.about)["keep_proposed"])
        for fact in facts
    ]


def scored(facts: list[dict[str, Any]], key: dict[str, Any]) -> Counter[str]:
    believed = [fact["text"] for fact in facts if fact["state"] in ("active", "verified")]
    proposed = believed + [fact["text"] for fact in facts if fact["state"] == "candidate"]

    def count(items: list[list[str]], texts: list[str]) -> int:
        return sum(any(all(re.search(p, text, re.I) for p in patterns) for text in texts) for patterns in items)

    return Counter(
        keep=len(key["keep"]),
        keep_believed=count(key["keep"], believed),
        keep_proposed=count(key["keep"], proposed),
        drop=len(key["drop"]),
        drop_believed=count(key["drop"], believed),
        believed=len(believed),
        proposed=len(proposed),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--blocks", action="store_true")
    options = parser.parse_args()
    labelled = projects(options.clones, options.work)
    examples = None if options.held_out else fit_scorer.examples(labelled)
    total = Counter[str]()
    for project in labelled:
        if project.about["keep"] and project.about["held_out"] == options.held_out:
            for speaker in examples or ():
                scorer.weights()[speaker] = fit_scorer.fit(speaker, examples, without=project.name)
            facts, queue, block = learn(project)
            figures, head = scored(facts, project.about), worthy(queue[:QUEUE_HEAD], project)
            figures.update(queue_head=len(head), queue_worthy=sum(head))
            total.update(figures)
            print(project.name, dict(figures), *[block] * options.blocks, sep="\n")
    print("all", dict(total), sep="\n")


if __name__ == "__main__":
    main()
