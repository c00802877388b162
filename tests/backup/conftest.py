import os

import keyring.core
import pytest
from support.keyrings import InFile
from support.s3 import s3, s3_server  # noqa: F401

from rotulus.backup import encryption
from rotulus.core import encryption_keys


@pytest.fixture(autouse=True)
def ring(monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setattr(keyring.core, "_keyring_backend", InFile())
    monkeypatch.setattr(encryption_keys, "_unlocked", {})
    monkeypatch.setattr(encryption, "OTHERS_WAIT_SECONDS_MAX", 0.1)
    return InFile()


@pytest.fixture
def bucket(s3, monkeypatch):  # noqa: F811
    """Its address, with the variables by which the machine reaches it."""
    given = {"ENDPOINT_URL": s3.endpoint, "ACCESS_KEY_ID": s3.keys.id, "SECRET_ACCESS_KEY": s3.keys.secret}
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in given.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return f"s3://{s3.name}/shop"
