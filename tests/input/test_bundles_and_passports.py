"""A bundle or a passport with one wrong field is taken or refused."""

import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from support.governed import entry, scope
from support.junk import one_wrong
from support.servers import Served

from rotulus import RotulusError
from rotulus.backup import bundles
from rotulus.core.engine import OWNER
from rotulus.interfaces.api import governed


def some_wrong(value, count):
    every = list(one_wrong(value))
    return [make() for make in random.Random(0).sample(every, min(count, len(every)))]


def test_a_backups_manifest(cli, tmp_path, monkeypatch, effort):
    cli.run("remember", "The shop opens at nine.")
    manifest = Path(cli.json("backup", tmp_path / "vault")["place"], bundles.MANIFEST)
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "other"))
    for wrong in some_wrong(json.loads(manifest.read_bytes()), 20 * effort):
        manifest.write_text(json.dumps(wrong), encoding="utf-8")
        cli.run("restore", manifest.parent, code=(0, 1))
        shutil.rmtree(tmp_path / "other", ignore_errors=True)


@pytest.mark.parametrize("name", [bundles.MANIFEST, bundles.description_path(1)])
def test_an_archive(tmp_path, name, effort):
    with Served() as server:
        key = server.key("root", (), operator=True)

        def ask(op, workspace="shop", **request):
            reply = server.request(key, "POST", "governed", {"op": op, "request": request}, workspace=workspace)
            assert reply.status_code < 500
            return reply.json()

        ask("write_entry", **entry())
        bundle = ask("archive")["backup_id"]
        ask("archive_handoff", backup_id=bundle, destination=str(tmp_path / "vault"))
        folder = tmp_path / "vault" / bundle
        manifest = json.loads((folder / bundles.MANIFEST).read_bytes())
        wanted = {"package_id": f"{bundle}.1", "source": str(tmp_path / "vault")}
        assert "error" not in ask("archive_retrieve", "first", **wanted)
        for number, wrong in enumerate(some_wrong(json.loads((folder / name).read_bytes()), 30 * effort)):
            data = json.dumps(wrong).encode()
            (folder / bundles.MANIFEST).write_text(json.dumps(manifest | {"packages": [bundles.proof(data)]}))
            (folder / name).write_bytes(data)
            ask("archive_retrieve", f"copy-{number}", **wanted)


def test_a_passport_and_its_scope(effort):
    with Served() as server:
        key, wanted = server.key("notes"), {"scope": scope("notes", "write", "read")}
        passport = governed.on_passports(server.engine, OWNER, "issue", wanted)
        for op, right in ("sign", wanted), ("install", {"passport": passport}):
            for wrong in some_wrong(right, 40 * effort):
                with suppress(RotulusError):
                    governed.on_passports(server.engine, OWNER, op, wrong if isinstance(wrong, dict) else {})
                    write = {"op": "write_entry", "request": entry()}
                    assert server.request(key, "POST", "governed", write).status_code < 500
