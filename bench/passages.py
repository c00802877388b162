"""How much of some transcripts is offered to a model, and how much of what is worth keeping lies in that.

    python bench/passages.py KEY TRANSCRIPTS

KEY is JSON with a list `keep`, whose items each have `match`: patterns that a text must all match. A match shows that
a model is given the chance to find the item, and nothing about whether it does.
"""

import json
import re
import sys
from pathlib import Path

from rotulus.core.text import screen
from rotulus.facts.llm import passages
from rotulus.project.transcripts import discovery


def main(key: Path, folder: Path) -> None:
    keep = json.loads(key.read_text(encoding="utf-8"))["keep"]
    found = discovery.in_paths([folder], lambda reason: None)
    steps = (screen.step(step) for transcript in found for step in discovery.read(transcript, 0, lambda reason: None))
    chosen = {passage.id: passage for passage in passages.select(steps)}.values()
    texts = [excerpt.step.text for passage in chosen for excerpt in passage.excerpts]
    covered = sum(any(all(re.search(p, text, re.I) for p in item["match"]) for text in texts) for item in keep)
    print(f"{sum(transcript.size for transcript in found):,} bytes of transcripts")
    print(f"{len(chosen):,} passages, {sum(map(len, texts)):,} characters")
    print(f"{covered} of the {len(keep)} things to keep are in a passage")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
