import pytest

from rotulus.core.values.claims import Anchor, AnchorKind
from rotulus.facts.code.checkout import Checkout


def verdicts(root, kind, *names):
    found = Checkout(root).check(Anchor(kind, name) for name in names)
    return [found[Anchor(kind, name)] for name in names]


def test_a_path_goes_and_returns(repo):
    repo.commit("Add", {"app/scripts/seed é.sh": "x", "keep": "x"})
    names = "app/scripts/seed é.sh", "scripts/seed é.sh", "scripts", "eed é.sh", "../shop/keep"
    assert verdicts(repo.path, AnchorKind.PATH, *names) == [True, True, True, None, None]
    repo.git("rm", "-qr", "app")
    repo.commit("Remove")
    assert verdicts(repo.path, AnchorKind.PATH, *names) == [False, False, False, None, None]
    repo.write({"app/scripts/seed é.sh": "x"})
    assert verdicts(repo.path, AnchorKind.PATH, *names[:2]) == [True, True]


def test_symbols_are_whole_words_of_code(repo):
    repo.commit("Add", {"a.py": "class Cart:\n  old_total = new_total = 1\n", "notes.md": "old_total in_prose"})
    repo.commit("Change", {"a.py": "class Cart:\n  new_total = 1\n"})
    names = "Cart.new_total", "old_total", "new_tot", "in_prose"
    assert verdicts(repo.path, AnchorKind.SYMBOL, *names) == [True, False, None, None]


def test_many_searches_agree_with_the_first(repo):
    repo.commit("Add", {"a.py": " ".join(f"name_{n}" for n in range(0, 10, 2))})
    checkout = Checkout(repo.path)
    assert [bool(checkout.symbols([f"name_{n}"])) for n in range(10)] == [True, False] * 5


def test_scripts(repo):
    repo.commit("Add", {"Makefile": "seed:\n\ttrue\nother:\n\ttrue\n"})
    repo.commit("Drop", {"Makefile": "seed:\n\ttrue\n"})
    assert verdicts(repo.path, AnchorKind.SCRIPT, "make seed", "make other", "ls") == [True, False, None]


def test_a_task_that_the_project_never_had_is_unknown(repo):
    repo.commit("Add", {"a.py": "x"})
    assert verdicts(repo.path, AnchorKind.SCRIPT, "make seed") == [None]


def test_no_git_and_no_folder(tmp_path):
    (tmp_path / "plain/src").mkdir(parents=True)
    (tmp_path / "plain/src/a.py").write_text("load_cart")
    assert verdicts(tmp_path / "plain", AnchorKind.PATH, "a.py", "b.py") == [True, None]
    assert verdicts(tmp_path / "plain", AnchorKind.SYMBOL, "load_cart", "save_cart") == [True, None]
    for root in (None, tmp_path / "absent"):
        assert [verdicts(root, kind, "a.py") for kind in AnchorKind] == [[None]] * len(AnchorKind)
        assert Checkout(root).merged("topic", 0)


@pytest.mark.parametrize(
    "landing",
    [
        [("merge", "--no-edit", "topic")],
        [("merge", "--squash", "topic"), ("commit", "-m", "Squashed")],
        [("cherry-pick", "main..topic")],
        [("merge", "--squash", "topic"), ("commit", "-m", "Squashed"), ("branch", "-D", "topic")],
        [("switch", "topic")],
    ],
)
def test_a_branch_is_unmerged_until_it_lands(repo, landing):
    repo.commit("Start", {"a": "1"})
    repo.git("switch", "-qc", "topic")
    repo.commit("One", {"b": "1"})
    repo.commit("Two", {"b": "2"})
    repo.git("switch", "-q", "main")
    repo.commit("Meanwhile", {"c": "1"})
    assert not Checkout(repo.path).merged("topic", 0)
    for command in landing:
        repo.git(*command)
    repo.commit("Later", {"b": "3"})
    assert Checkout(repo.path).merged("topic", 0)


def test_a_branch_that_is_deleted_without_landing_stays_unmerged(repo):
    repo.commit("Start", {"a": "1"})
    repo.git("switch", "-qc", "topic")
    repo.commit("One", {"b": "1"})
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "topic")
    repo.commit("Later", {"b": "3"})
    assert not Checkout(repo.path).merged("topic", 0)
