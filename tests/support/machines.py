"""Several people's machines in one test: each has a store of its own, and perhaps a clone."""

import json
import os
import subprocess
import sys
from unittest import mock

from support.repos import Repo
from support.rotulus import Cli


class Machine(Cli):
    def __init__(self, folder, name, remote=None):
        self.name, self.store = name, folder / name / "store"
        if remote:
            subprocess.run(
                ["git", "clone", "-q", remote, folder / name / f"{name}-shop"], check=True, capture_output=True
            )
            self.repo = Repo(folder / name / f"{name}-shop")
        else:
            self.repo = Repo.create(folder / name / "shop")
        self.repo.git("config", "user.name", name)
        self.variables = {"ROTULUS_HOME": str(self.store), "ROTULUS_DATABASE_URL": ""}
        super().__init__(self.repo.path)

    def run(self, *words, code=0):
        with mock.patch.dict(os.environ, self.variables):
            return super().run(*words, code=code)

    def start(self, *words):
        """As a process of its own."""
        command, pipe = [sys.executable, "-m", "rotulus", *words], subprocess.PIPE
        return subprocess.Popen(
            command, cwd=self.folder, env=os.environ | self.variables, stdout=pipe, stderr=pipe, text=True
        )

    def connect(self, url, key):
        for name, value in (("url", url), ("key", key), ("workspace", "shop")):
            self.run("config", "set", f"server.{name}", value, "--project", ".")
        return self

    def offline(self):
        """Its commands do not try their server."""
        return mock.patch("rotulus.sync.transports.with_server")

    def states(self):
        return {fact["text"]: fact["state"] for fact in self.json("facts", "--all")}

    def page(self, path, text, *options):
        return self.json("wiki", "write", path, text, "--page-type", "hub", *options)

    def text_of(self, path):
        return self.json("wiki", "load", path)["content"]

    def said(self, *words, code=0):
        """The JSON of a command that may fail."""
        return json.loads(self.run(*words, "--json", code=code).stdout)


def bare_remote(folder, files=None):
    seed = Repo.create(folder / "seed")
    seed.commit("Start", files or {"README.md": "# Shop\n"})
    seed.git("clone", "-q", "--bare", seed.path, folder / "remote.git")
    return Repo(folder / "remote.git")


def everything_in(remote):
    """The content of every object that a clone of every ref would get."""
    objects = "".join(line[:40] + "\n" for line in remote.git("rev-list", "--all", "--objects").splitlines())
    done = subprocess.run(
        ["git", "cat-file", "--batch"], cwd=remote.path, input=objects.encode(), capture_output=True, check=True
    )
    return done.stdout.decode(errors="replace").lower()
