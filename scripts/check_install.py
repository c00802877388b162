"""Installs Rotulus as users do, into clean environments, and runs the main job and the pages from each.

    python scripts/check_install.py [--source wheel sdist git] [--installer pip pipx uv] [--python PATH...]

It needs uv and pipx in the Python that runs it, and takes the checkout's last commit.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UV = (sys.executable, "-m", "uv")
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
RULE = "Never round prices before adding tax."
PAGES = ("", "constitution", "memory", "graph", "review", "wiki", "audit", "playground")
KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "PATHEXT")


def run(*words: object, **options: object) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, encoding="utf-8", check=False, **options)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def require(holds: object, complaint: str) -> None:
    if not holds:
        sys.exit(complaint)


def build(folder: Path) -> dict[str, str]:
    """The wheel is built from the sdist, so that neither can lack a file."""
    run("git", "clone", "--quiet", ROOT, folder / "clone")
    run(*UV, "build", "--out-dir", folder / "dist", folder / "clone")
    [wheel], [sdist] = (folder / "dist").glob("*.whl"), (folder / "dist").glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as packed:
        held = set(packed.namelist())
    lacking = set(run("git", "ls-files", cwd=folder / "clone/src").splitlines()) - held
    require(not lacking and "rotulus/py.typed" in held, f"The wheel lacks {sorted(lacking) or 'py.typed'}.")
    return {"wheel": str(wheel), "sdist": str(sdist), "git": f"git+{(folder / 'clone').as_uri()}"}


def install(installer: str, source: str, python: str, folder: Path) -> Path:
    programs = folder / "programs"
    if installer == "pip":
        run(python, "-m", "venv", folder / "env")
        programs = folder / "env" / PROGRAMS
        run(programs / "python", "-m", "pip", "install", "--no-compile", source)
    elif installer == "pipx":
        own = {"PIPX_HOME": folder / "pipx", "PIPX_BIN_DIR": programs, "PIPX_MAN_DIR": folder / "man"}
        own = os.environ | {name: str(path) for name, path in own.items()}
        run(sys.executable, "-m", "pipx", "install", "--python", python, source, env=own)
    else:
        own = os.environ | {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
        run(*UV, "tool", "install", "--python", python, source, env=own)
    return programs / "rotulus"


def project_in(folder: Path, environment: dict[str, str]) -> Path:
    project = folder / "my shop"
    project.mkdir()
    (project / "Makefile").write_text("test:\n\tpytest\n")
    (project / "requirements.txt").write_text("flask\n")
    committing = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-m", "Start")
    for words in (("init",), ("add", "."), committing):
        run("git", *words, cwd=project, env=environment)
    said = {"type": "user", "uuid": "1", "sessionId": "s", "cwd": str(project), "timestamp": "2026-01-05T10:00:00Z"}
    (folder / "s.jsonl").write_text(json.dumps(said | {"message": {"role": "user", "content": RULE}}) + "\n")
    return project


def use(rotulus: Path, folder: Path) -> None:
    environment = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(folder / "home"))
    environment["ROTULUS_EMBEDDINGS"] = "off"
    here = {"cwd": project_in(folder, environment), "env": environment}
    run(rotulus, "crystallize", "--transcripts", folder / "s.jsonl", **here)
    block = (here["cwd"] / "AGENTS.md").read_text(encoding="utf-8")
    require(RULE in block and "make test" in block, f"The block is wrong:\n{block}")
    require(RULE in run(rotulus, "search", "rounding taxes", **here), "Search does not find the rule.")
    asked = {"hook_event_name": "UserPromptSubmit", "session_id": "t", "prompt": "How do we round prices and tax?"}
    event = json.dumps(asked | {"cwd": str(here["cwd"])})
    replies = (run(rotulus, "hook", "run", "--agent", "codex", input=event, **here) for _ in range(5))
    require(any(RULE in reply for reply in replies), "The prompt hook does not give the rule.")
    without = here | {"env": environment | {"ROTULUS_DATABASE_URL": "postgresql:///absent"}}
    refused = subprocess.run([rotulus, "facts"], capture_output=True, encoding="utf-8", check=False, **without)
    require("psycopg" in refused.stderr, f"A missing extra is not named:\n{refused.stderr}")
    with subprocess.Popen([rotulus, "ui", "--no-browser", "--port", "0"], stdout=subprocess.PIPE, **here) as server:
        try:
            browse(next(line.decode().strip() for line in server.stdout if b"/signin" in line))
        finally:
            server.terminate()


def browse(link: str) -> None:
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    browser.open(link, timeout=60).close()
    site = link.partition("/signin")[0]
    pages = {page: browser.open(f"{site}/{page}", timeout=60).read().decode() for page in PAGES}
    require(RULE in pages["memory"], "The pages do not show the rule.")
    files = set(re.findall(r'(?:src|href)="(/static/[^"]+)"', "".join(pages.values())))
    require(files and all(browser.open(site + file, timeout=60).read() for file in files), "A static file is empty.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, choices in (("--source", ["wheel", "sdist", "git"]), ("--installer", ["pip", "pipx", "uv"])):
        parser.add_argument(name, nargs="+", choices=choices, default=choices)
    parser.add_argument("--python", nargs="+", default=[sys.executable])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as built:
        sources = build(Path(built))
        for python, installer, source in itertools.product(options.python, options.installer, options.source):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                use(install(installer, sources[source], python, Path(folder)), Path(folder).resolve())
            print(f"{run(python, '--version').strip()}, {installer}, {source}: works", flush=True)


if __name__ == "__main__":
    main()
