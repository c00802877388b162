"""What is learned with no model from the projects of `learning_set/`, scored against their keys.

    python bench/learning.py CLONES WORK [--held-out] [--blocks]

A project that was used for tuning is read with weights fitted on the others. With --held-out, the projects that were
never used for tuning are read in their place, with the weights in the package. --blocks prints each context block.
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
from learning_data import Project, projects

from rotulus.distill.extract import scorer
from rotulus.doors.cli.app import app


def learn(project: Project) -> tuple[list[dict[str, Any]], str]:
    """The facts other than the stack, and the block."""
    written = project.code / "AGENTS.md"
    written.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as home, chdir(project.code):
        runner = CliRunner(env={"HOME": home, "ROTULUS_HOME": home, "ROTULUS_EMBEDDINGS": "off"})
        for words in (["crystallize", "--transcripts", str(project.read)], ["facts", "--all", "--json"]):
            done = runner.invoke(app, words, catch_exceptions=False)
            if done.exit_code:
                raise SystemExit(done.output)
    return [fact for fact in json.loads(done.stdout) if fact["kind"] != "stack"], written.read_text(encoding="utf-8")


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
            facts, block = learn(project)
            total.update(figures := scored(facts, project.about))
            print(project.name, dict(figures), *[block] * options.blocks, sep="\n")
    print("all", dict(total), sep="\n")


if __name__ == "__main__":
    main()
