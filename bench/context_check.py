"""Runs `rotulus check` on real repositories: lists its alarms, for a reader to judge, and counts planted lines found.

    python bench/context_check.py REPOSITORY... [--shallow] [--work FOLDER]

Each repository is cloned and never changed. One stale line of each kind in `plant` is planted in the clone.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PATH_SENTENCES = (
    "- The shared helpers live in `{}`.",
    "Read `{}` before you change the public interface.",
    "| `{}` | Settings for the build |",
    "See [the notes]({}) for details.",
    "- Keep {} in step with the schema.",
)
SOURCE_FILE = re.compile(r"[\w-]+/[\w./-]+\.(?:py|ts|tsx|js|go|rs|rb|java|kt|swift|sh|md)")


def git(folder: Path, *words: str | Path) -> list[str]:
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "core.hooksPath=/dev/null")
    done = subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode(errors="replace").splitlines()


def alarms(clone: Path, shallow: bool) -> list[dict]:
    boundary = clone / ".git" / "shallow"  # git takes the commits that it lists to have no parents
    if shallow:
        boundary.write_text(git(clone, "rev-parse", "HEAD")[0] + "\n")
    with tempfile.TemporaryDirectory() as home:
        command = [str(Path(sys.executable).with_name("rotulus")), "check", "--json"]
        environment = os.environ | {"HOME": home, "ROTULUS_HOME": f"{home}/store"}
        done = subprocess.run(command, cwd=clone, env=environment, capture_output=True)
    boundary.unlink(missing_ok=True)
    return json.loads(done.stdout)["problems"]


def plant(clone: Path, file: Path, chance: random.Random) -> dict[str, str]:
    """Make lines of the file stale, and commit that. Returns, for each kind, the name that an alarm must give."""
    text, tracked = file.read_text(encoding="utf-8"), git(clone, "ls-files")
    sources = sorted(filter(SOURCE_FILE.fullmatch, tracked))
    removed = set(git(clone, "log", "--diff-filter=D", "--no-renames", "--name-only", "--format=")) - set(tracked)
    removed = sorted(path for path in removed if SOURCE_FILE.fullmatch(path) and path not in text)
    planted, lines = {}, []
    if removed:
        planted["a new line names a file that was deleted"] = path = chance.choice(removed)
        lines.append(chance.choice(PATH_SENTENCES).format(path))
    if sources:
        beside = Path(chance.choice(sources))
        planted["a new line names a file that never was"] = path = beside.with_stem("ledger_sync").as_posix()
        lines.append(chance.choice(PATH_SENTENCES).format(path))
    if named := [path for path in sources if f"`{path}`" in text and not path.endswith(("AGENTS.md", "CLAUDE.md"))]:
        planted["a file that the text names is deleted"] = path = chance.choice(named)
        git(clone, "rm", "-q", path)
    for manifest, runner in (("package.json", "npm run"), ("Makefile", "make"), ("justfile", "just")):
        if manifest in tracked:
            planted["a new line runs a script that never was"] = command = f"{runner} refresh-ledger"
            lines.append(f"Run `{command}` after a change to the schema.")
            break
    if "package.json" in tracked:
        package = json.loads((clone / "package.json").read_text(encoding="utf-8"))
        if called := [name for name in package.get("scripts", ()) if re.search(rf" run {re.escape(name)}[` \n]", text)]:
            planted["a script that the text runs is renamed"] = name = chance.choice(called)
            package["scripts"]["renamed"] = package["scripts"].pop(name)
            (clone / "package.json").write_text(json.dumps(package, indent=2), encoding="utf-8")
    file.write_text("\n\n".join([text.rstrip(), "## More", *lines]) + "\n", encoding="utf-8")
    git(clone, "commit", "-qam", "Plant stale lines")
    return planted


def check_out(source: Path, clone: Path) -> None:
    git(clone.parent, "clone", "-q", "--shared", "--no-checkout", source, clone.name)
    git(clone, "read-tree", "HEAD")
    subprocess.run(["git", "checkout-index", "-aq"], cwd=clone, capture_output=True)  # a mirror may lack large files


def measure(source: Path, clone: Path, options: argparse.Namespace, found: Counter, planted: Counter) -> int:
    check_out(source, clone)
    before = alarms(clone, options.shallow)
    for alarm in before:
        line = (clone / alarm["file"]).read_text(errors="replace").split("\n")[alarm["line"] - 1].strip()
        print(f"{clone.name}/{alarm['file']}:{alarm['line']}: {alarm['message']}\n      {line[:300]}", flush=True)
    files = [clone / name for name in ("AGENTS.md", "CLAUDE.md") if (clone / name).is_file()]
    if files and not options.no_planting:
        longest = max(files, key=lambda file: file.stat().st_size)
        names = plant(clone, longest, random.Random(clone.name))
        new = [alarm["name"] for alarm in alarms(clone, options.shallow) if alarm not in before]
        for kind, name in names.items():
            planted[kind] += 1
            if any(name in alarm for alarm in new):
                found[kind] += 1
            else:
                print(f"{clone.name}: MISSED: {kind}: {name}", flush=True)
    return len(before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--shallow", action="store_true", help="check a clone of the last commit alone")
    parser.add_argument("--no-planting", action="store_true", help="only list the alarms")
    parser.add_argument("--work", type=Path, help="an empty folder in which to keep the clones")
    options, found, planted, total = parser.parse_args(), Counter(), Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for source in options.repositories:
            total += measure(source.resolve(), work / source.name, options, found, planted)
    print(f"\n{total} alarms in {len(options.repositories)} repositories")
    for kind, count in planted.items():
        print(f"{found[kind]} of {count} found: {kind}")


if __name__ == "__main__":
    main()
