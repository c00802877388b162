"""The forms for Windows and macOS, with stand-ins for the calls that only those have."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rotulus.core import home
from rotulus.core.io import atomic_files
from rotulus.core.jobs import launch
from rotulus.project.install import program


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.mark.parametrize(("system", "below"), [("darwin", "Library/Application Support"), ("win32", "Local")])
def test_the_home_folder_is_the_systems_own(monkeypatch, request, system, below):
    user = request.getfixturevalue("home")
    monkeypatch.delenv("ROTULUS_HOME")
    monkeypatch.setenv("LOCALAPPDATA", str(user / "Local"))
    monkeypatch.setattr(sys, "platform", system)
    assert home.default() == str(user / below / "rotulus")


def test_a_file_that_a_reader_holds_for_a_moment_is_replaced(windows, monkeypatch, tmp_path):
    refusals, replace = [PermissionError()] * 2, os.replace

    def held(*names):
        if refusals:
            raise refusals.pop()
        replace(*names)

    monkeypatch.setattr(os, "replace", held)
    with atomic_files.replacing(tmp_path / "AGENTS.md") as file:
        file.write(b"new")
    assert (tmp_path / "AGENTS.md").read_bytes() == b"new"


@pytest.mark.parametrize("may_leave", [True, False])
def test_the_worker_leaves_its_hooks_job_if_it_may(windows, monkeypatch, tmp_path, may_leave):
    names = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP", "BELOW_NORMAL_PRIORITY_CLASS", "CREATE_BREAKAWAY_FROM_JOB")
    for place, name in enumerate(names):
        monkeypatch.setattr(subprocess, name, 1 << place, raising=False)
    started = []

    def start(command, creationflags, **_):
        if creationflags & 8 and not may_leave:
            raise PermissionError
        started.append(creationflags)
        return SimpleNamespace(wait=lambda: 0)

    monkeypatch.setattr(subprocess, "Popen", start)
    launch.start(tmp_path)
    assert started == [15 if may_leave else 7]


def test_a_lock_is_one_byte_of_its_file(windows, monkeypatch, tmp_path):
    taken = []

    def locking(descriptor, mode, size):
        if taken:
            raise PermissionError
        taken.append((mode, size))

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(LK_NBLCK=2, locking=locking))
    with launch.lock(tmp_path, "worker.lock") as held:
        assert (held, launch.is_locked(tmp_path, "worker.lock"), taken) == (True, True, [(2, 1)])


def test_a_hook_in_a_folder_with_a_space_is_quoted_for_powershell(monkeypatch, tmp_path):
    (script := tmp_path / "My Tools" / "rotulus").parent.mkdir()
    script.touch(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = program.Program((script.as_posix(),)).hook("gemini")
    assert line == f"& '{script.as_posix()}' hook run --agent gemini; exit 0"
    assert program.can_start(line)


@pytest.mark.parametrize(("variables", "printed"), [({"LC_ALL": "C"}, "→"), ({"PYTHONIOENCODING": "cp437"}, "?")])
def test_an_old_console_or_locale_stops_nothing(cli, repo, variables, printed):
    cli.run("remember", "Orders go cart → checkout.")
    command = [sys.executable, "-m", "rotulus", "facts"]
    done = subprocess.run(command, cwd=repo.path, env=os.environ | variables, capture_output=True, check=True)
    assert f"cart {printed} checkout".encode() in done.stdout
