"""A real S3 server of the tests' own: SeaweedFS on loopback. Import the fixtures `s3_server` and `s3`."""

import json
import os
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from typing import NamedTuple

import httpx2
import pytest
from support.servers import eventually

from rotulus.core.io.s3 import Bucket, Keys
from rotulus.core.values.errors import RotulusError

KEYS = Keys("rotulus-test", "only-for-this-test-server")
REGION = "us-east-1"
_PORTS = [f"{part}.port{kind}" for part in ("s3", "filer", "master", "volume") for kind in ("", ".grpc")]


class S3(NamedTuple):
    endpoint: str
    name: str
    keys: Keys = KEYS

    @property
    def bucket(self):
        return Bucket(self.name, keys=self.keys, region=REGION, endpoint=self.endpoint)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The URLs of its S3 endpoint and of its filer. TEST_WEED names the program, if it is not on PATH."""
    if not (program := os.environ.get("TEST_WEED") or shutil.which("weed")):
        pytest.skip("SeaweedFS is not installed")
    folder = tmp_path_factory.mktemp("s3")
    keys = [{"accessKey": KEYS.id, "secretKey": KEYS.secret}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as held:
        ports = {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in _PORTS}
    options = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.raftHashicorp -dir=. -volume.max=200"
    options += " -master.volumeSizeLimitMB=16 -master.electionTimeout=1s -s3 -s3.config=s3.json -s3.port.iceberg=0"
    command = [program, "server", *options.split(), *(f"-{name}={port}" for name, port in ports.items())]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    urls = tuple(f"http://127.0.0.1:{ports[name]}" for name in ("s3.port", "filer.port"))

    def is_ready():
        assert process.poll() is None, (folder / "log").read_text()[-2000:]
        with suppress(httpx2.HTTPError, RotulusError):
            httpx2.get(urls[0])
            _made(*urls).bucket.put("ready", b"yes" * 1000)
            return True

    try:
        eventually(is_ready, 90)
        yield urls
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def s3(s3_server):
    """A new, empty bucket."""
    return _made(*s3_server)


def _made(endpoint, filer):
    name = f"test-{secrets.token_hex(4)}"
    httpx2.post(f"{filer}/buckets/{name}/").raise_for_status()
    return S3(endpoint, name)
