import os
import shutil
import time

import pytest
from support.agents import SETTINGS, Agent, in_use

from rotulus.core.jobs import worker
from rotulus.project.install import agent_settings


@pytest.fixture(autouse=True)
def no_real_agents(home, monkeypatch, store_folder, tmp_path_factory):
    """Agents installed on the machine are not in use, and no worker outlives its test."""
    which = shutil.which
    agents = {"claude", "cursor-agent", *SETTINGS}
    monkeypatch.setattr(
        agent_settings.shutil, "which", lambda name, **more: None if name in agents else which(name, **more)
    )
    if os.environ.get("PYTHONDONTWRITEBYTECODE"):  # compiling the package anew would take most of a hook's time
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
    yield
    (store_folder / "rotulus.db").unlink(missing_ok=True)
    while worker.running(store_folder):
        time.sleep(0.05)


@pytest.fixture
def agent(home, repo, cli, store_folder):
    """After `init`, with every agent in use: starts a conversation with one."""
    in_use(home, *SETTINGS)
    repo.commit("Start", {"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": ""})
    cli.run("init", "--yes")
    return lambda name, session="s1", folder=repo.path: Agent(name, home, folder, store_folder, session)
