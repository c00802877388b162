"""A stand-in for the system's keyring, which a test must never touch."""

import json
import os
from pathlib import Path

import keyring.backend


class InFile(keyring.backend.KeyringBackend):
    priority = 1

    def held(self):
        return json.loads(self._file().read_text()) if self._file().exists() else {}

    def get_password(self, service, username):
        return self.held().get(f"{service} {username}")

    def set_password(self, service, username, password):
        self._file().write_text(json.dumps(self.held() | {f"{service} {username}": password}))

    def delete_password(self, service, username):
        self._file().write_text(json.dumps({k: v for k, v in self.held().items() if k != f"{service} {username}"}))

    def _file(self):
        return Path(os.environ["HOME"], "keyring.json")
