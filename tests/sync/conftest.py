import pytest
from support.machines import Machine


@pytest.fixture
def ana(tmp_path):
    return Machine(tmp_path, "ana")


@pytest.fixture
def bo(tmp_path):
    return Machine(tmp_path, "bo")


@pytest.fixture
def swap(tmp_path):
    """Each machine gets what the others have, by files."""

    def swap(*machines):
        for machine in machines:
            machine.run("export", tmp_path / f"{machine.name}.jsonl")
        for machine in machines:
            for other in machines:
                machine.run("import", tmp_path / f"{other.name}.jsonl")

    return swap
