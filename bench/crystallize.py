"""The main job's time against that of merely reading its input, and its memory on a very large transcript.

python bench/crystallize.py TRANSCRIPTS REPOSITORY

TRANSCRIPTS is a folder of Claude Code transcripts, which are copied under new ids until there are 60 MB.
REPOSITORY should have a few thousand commits. Embeddings are off, and neither argument is changed.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

MB = 1_000_000
ROUNDS = 3
RULE = "Never edit the quokka tables by hand, because the importer overwrites them."
PARSE = "import json, sys\nfor name in sys.argv[1:]:\n    for line in open(name, 'rb'):\n        json.loads(line)"
IDS = re.compile(r'"(?:[0-9a-f]{8}-[0-9a-f-]{27}|toolu_\w+|msg_\w+)"')


def copies(folder: Path) -> Iterator[str]:
    """Without end. No two share an id, so none counts as a fork of another."""
    texts = [path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.jsonl"))]
    if not texts:
        raise SystemExit(f"{folder} holds no .jsonl file.")
    for number in itertools.count():
        space = uuid.UUID(int=number)
        for text in texts:
            yield IDS.sub(lambda found, space=space: f'"{uuid.uuid5(space, found[0])}"', text).rstrip("\n") + "\n"


def up_to(texts: Iterator[str], size: int) -> Iterator[str]:
    while size > 0:
        yield (text := next(texts))
        size -= len(text.encode())


def timed(command: Sequence[Any], **options: Any) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[:4]} exited with {process.returncode}.")
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB


def line(content: Any) -> str:
    fields = {"type": "user", "uuid": str(uuid.uuid4()), "sessionId": "large", "timestamp": "2026-03-01T09:00:00Z"}
    return json.dumps(fields | {"message": {"role": "user", "content": content}}) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("repository", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        project, many, large = work / "project", work / "many", work / "large.jsonl"
        subprocess.run(["git", "clone", "-q", "--shared", options.repository, project], check=True)
        many.mkdir()
        for number, text in enumerate(up_to(copies(options.transcripts), 60 * MB)):
            (many / f"{number}.jsonl").write_text(text, encoding="utf-8")
        with large.open("w", encoding="utf-8") as file:
            file.writelines(up_to(copies(options.transcripts), 180 * MB))
            file.write(line([{"type": "tool_result", "tool_use_id": "toolu_large", "content": "all ok\n" * 2_500_000}]))
            file.write(line(RULE))

        def rotulus(store: str, *words: Any) -> tuple[list[Any], dict[str, Any]]:
            env = os.environ | {"HOME": name, "ROTULUS_HOME": str(work / store), "ROTULUS_EMBEDDINGS": "off"}
            return [sys.executable, "-m", "rotulus", *words], {"env": env, "cwd": project}

        rounds = []
        for number in range(ROUNDS):
            command, how = rotulus(f"store-{number}", "crystallize", "--transcripts", many)
            parsing, _ = timed([sys.executable, "-c", PARSE, *many.iterdir()])
            log, _ = timed(["git", "log", "-p"], cwd=project)
            rounds.append((parsing, log, timed(command, **how)[0], timed(command, **how)[0]))
        parsing, log, first, again = map(median, zip(*rounds, strict=True))
        commits = subprocess.check_output(["git", "rev-list", "--count", "HEAD"], cwd=project, text=True).strip()
        print(f"parsing 60 MB {parsing:.2f} s; git log -p of {commits} commits {log:.2f} s")
        print(f"first run {first:.2f} s, {first / (parsing + log):.2f} times both (target: 4 at most)")
        print(f"nothing new {again:.2f} s, {again / (parsing + log):.2f} times both (target: 0.5 at most)")
        command, how = rotulus("store-large", "crystallize", "--transcripts", large)
        seconds, peak = timed(command, **how)
        command, how = rotulus("store-large", "facts")
        found = RULE in subprocess.check_output(command, text=True, **how)
        print(
            f"one transcript of {large.stat().st_size / MB:.0f} MB: {seconds:.1f} s, {peak:.0f} MB (target: under 300)"
        )
        print(f"the rule on its last line was {'found' if found else 'NOT found'}")


if __name__ == "__main__":
    main()
