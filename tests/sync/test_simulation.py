import pytest
from support.simulation import World, simulate

from rotulus.sync.merge.fold import Folded


# In 753 and 827 a fact changes its slot. In 912 a forgotten sentence is in a page's write that lost.
@pytest.mark.parametrize("seed", [*range(10), 753, 827, 912])
def test_devices_converge_and_lose_nothing(seed, tmp_path):
    simulate(seed, tmp_path)


def test_the_simulation_notices_a_merge_that_depends_on_order(tmp_path, monkeypatch):
    def last_to_arrive(self, name):
        return sorted(self._writers.get(name, []), key=lambda event: -event.number)[:1]

    monkeypatch.setattr(Folded, "live", last_to_arrive)
    with pytest.raises(AssertionError):
        for seed in range(10):
            simulate(seed, tmp_path / str(seed))


def test_a_world_has_crashes(tmp_path):
    world = World(1, tmp_path)
    world.run(120)
    world.close()
    assert world.crashes
