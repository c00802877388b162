"""Real processes that work and sync at once, of which some are killed."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.machines import Machine, bare_remote
from support.servers import start_process

TOOLS = ("Jenkins", "Buildkite", "CircleCI")


def work_and_converge(machines, upset=lambda: None):
    """Each writes, and then all sync at the same time: once killed on the way, and once to the end."""
    chance = random.Random(7)
    for number, machine in enumerate(machines):
        with machine.offline():
            machine.run("remember", "Never deploy on Fridays.")
            machine.run("remember", f"CI is now {TOOLS[number]}")
            machine.run("remember", f"Shelf {number} is full.")
            machine.page("Runbook", f"Step {number}.")
    running = [machine.start("sync") for machine in machines]
    time.sleep(chance.uniform(0.8, 1.6))
    running[0].kill()
    upset()
    for process in running:
        process.communicate()
    with ThreadPoolExecutor() as pool:
        ended = list(
            pool.map(
                lambda process: (process.communicate()[1], process.returncode), [m.start("sync") for m in machines]
            )
        )
    assert [code for _, code in ended] == [0] * len(machines), ended
    for machine in machines:
        machine.run("sync")
    shelves = [f"Shelf {number} is full." for number in range(3)]
    for machine in machines:
        assert sorted(machine.believed()) == ["CI is now CircleCI", "Never deploy on Fridays.", *shelves]
        assert (machine.states(), machine.run("context").stdout) == (
            machines[0].states(),
            machines[0].run("context").stdout,
        )
        assert len(machine.fact("Fridays")["evidence"]) == 3
        lost = machine.json("wiki", "curate", "candidates", "--kind", "conflicts")["candidates"]["conflicts"]["items"]
        texts = [machine.text_of(page) for page in ("Runbook", *(one["page_id"] for one in lost))]
        assert (texts[0], sorted(texts)) == ("Step 2.", ["Step 0.", "Step 1.", "Step 2."])
        machine.run("verify")


def test_through_a_bare_repository(tmp_path):
    remote = bare_remote(tmp_path)
    work_and_converge([Machine(tmp_path, name, remote.path) for name in ("ana", "bo", "cy")])


@pytest.mark.both_stores
@pytest.mark.only_on("postgres")
def test_through_a_server_on_postgresql(tmp_path, cli):
    keys = {
        name: cli.json("token", "create", "--actor", name, "--workspace", "shop")["key"] for name in ("ana", "bo", "cy")
    }
    server, url = start_process(tmp_path / "log")
    servers = [server]

    def kill_the_server():
        server.kill()
        server.communicate()
        servers.append(start_process(tmp_path / "log", "--port", url.rpartition(":")[2])[0])

    try:
        machines = [Machine(tmp_path, name).connect(url, key) for name, key in keys.items()]
        work_and_converge(machines, kill_the_server)
        assert sorted(fact["text"] for fact in cli.json("facts", "--workspace", "shop")) == sorted(
            machines[0].believed()
        )
        cli.run("verify")
    finally:
        servers[-1].kill()
        servers[-1].communicate()
