from contextlib import contextmanager

import pytest
from support.governed import Store

from rotulus.core.values.governance import Denied


@pytest.fixture
def store(database):
    opened = Store()
    yield opened
    opened.engine.close()


@pytest.fixture
def denied():
    @contextmanager
    def expecting(status, **details):
        with pytest.raises(Denied) as raised:
            yield
        assert raised.value.status == status and details.items() <= raised.value.details.items()

    return expecting


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Installs a package that declares a module."""

    def install(name, source):
        folder = tmp_path / "site"
        (info := folder / f"{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[rotulus.modules]\n{name} = {name}\n")
        (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)

    return install
