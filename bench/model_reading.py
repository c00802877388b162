"""What the configured model adds to extraction with no model, on one project's transcripts.

    ROTULUS_PROVIDER=llama.cpp python bench/model_reading.py KEY PROJECT TRANSCRIPTS

KEY is JSON with the lists `keep` and `drop`, whose items each have `match`: patterns that a fact must all match. The
store is a temporary one, and no file of PROJECT is changed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main(key: dict, project: str, transcripts: str) -> None:
    with tempfile.TemporaryDirectory() as home:

        def rotulus(*words: str):
            command = [sys.executable, "-m", "rotulus", *words, "--project", project, "--json"]
            variables = os.environ | {"ROTULUS_HOME": home}
            return json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)

        Path(home, "config.toml").write_text('model-timeout = "900"\ncontext.files = "none"\n', encoding="utf-8")
        rotulus("crystallize", "--transcripts", transcripts, "--no-model")
        before, started = rotulus("facts", "--all"), time.monotonic()
        run = rotulus("crystallize", "--transcripts", transcripts)["model"]
        seconds, after = time.monotonic() - started, rotulus("facts", "--all")
    print(f"{seconds:.0f} seconds: {json.dumps(run)}")
    print(f"No model: {score(key, before)}\nWith it:  {score(key, after)}")
    known = {(fact["state"], fact["text"]) for fact in before}
    for fact in after:
        if (fact["state"], fact["text"]) not in known:
            print(f"  {fact['state']}: {fact['text']}")


def score(key: dict, facts: list[dict]) -> str:
    def count(name: str, *states: str) -> str:
        texts = [fact["text"] for fact in facts if fact["kind"] != "stack" and fact["state"] in states]
        found = sum(any(all(re.search(p, text, re.I) for p in item["match"]) for text in texts) for item in key[name])
        return f"{found} of {len(key[name])}"

    believed = ("active", "verified")
    return (
        f"to keep, {count('keep', *believed)} believed and {count('keep', *believed, 'candidate')} proposed;"
        f" to drop, {count('drop', *believed)} believed"
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), *sys.argv[2:])
