"""Episodes are derived from turns and commits, and follow what becomes of those."""

import pytest
from support.rotulus import files_holding

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.records import EPISODES, TURNS
from rotulus.project.episodes import weights

pytestmark = pytest.mark.both_stores

FEES = "billing/fees.py"
EXPLAINED = (
    "Round tax per line\n\nThe accountants reject totals that are rounded once, because each line is audited alone."
)


@pytest.fixture
def stored(repo, store_folder):
    def read(only=EPISODES):
        with Engine.open(store_folder) as engine:
            workspace = workspaces.in_folder(engine, OWNER, repo.path, create=False).workspace
            with engine.gate.read(OWNER, workspace) as reading:
                return sorted(reading.records.all(only), key=lambda record: record.valid_from)

    return read


def test_a_conversation_is_linked_to_its_file_symbol_and_commit(fees, repo, cli, stored):
    cli.run("crystallize")
    [episode] = stored()
    assert episode.episode.files == (FEES,)
    assert "late_fee" in episode.episode.symbols
    assert episode.episode.commits == (repo.git("rev-parse", "HEAD").strip(),)
    assert episode.label == stored(TURNS)[0].label


@pytest.mark.parametrize(
    "said",
    [
        (
            "The invoice export drops umlauts in customer names.",
            "The export now writes customer names as UTF-8.",
            "Give the login page a dark colour scheme with larger buttons.",
            "The login page has a dark scheme.",
        ),
        (
            "Выгрузка счетов теряет буквы в именах клиентов.",
            "Теперь выгрузка пишет имена клиентов целиком.",
            "Сделай страницу входа тёмной и увеличь кнопки.",
            "Страница входа стала тёмной.",
        ),
    ],
)
def test_two_subjects_are_two_episodes_in_any_language(said, repo, transcript, cli, stored):
    repo.commit("Start", {"export.py": "", "login.css": ""})
    talk = transcript().human(said[0]).edit(repo.path / "export.py").agent(said[1]).human("ok").agent("Good.")
    talk.human(said[2]).edit(repo.path / "login.css").agent(said[3])
    cli.run("crystallize")
    assert [episode.episode.files for episode in stored()] == [("export.py",), ("login.css",)]


def test_reading_piece_by_piece_gives_the_same_episode(repo, transcript, cli, stored):
    repo.commit("Start", {FEES: ""})
    talk = transcript().human("The late fee of an overdue invoice is wrong.").edit(repo.path / FEES)
    cli.run("crystallize")
    [first] = stored()
    talk.agent("The late fee counted weekends, which the contract excludes.")
    cli.run("crystallize")
    [again] = stored()
    assert (again.id, again.episode.files) == (first.id, (FEES,))
    assert "counted weekends" in again.text
    cli.run("verify")


def test_turns_stored_without_their_tool_calls_gain_them(fees, cli, stored, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("rotulus.project.episodes.work.before_each_turn", lambda steps: {})
        earlier.setattr("rotulus.project.transcripts.ingest._READING_VERSION", 1)
        cli.run("crystallize")
    turns, [episode] = stored(TURNS), stored()
    assert "40 cents" in episode.text
    assert episode.episode.files == ()
    cli.run("crystallize")
    assert [turn.id for turn in stored(TURNS)] == [turn.id for turn in turns]
    assert stored()[0].episode.files == (FEES,)


def test_only_a_commit_that_explains_is_an_episode(repo, cli, stored):
    repo.commit("Fix typo\n\nSigned-off-by: Dev <dev@example.com>", {"a.py": "a"})
    repo.commit(EXPLAINED, {"tax.py": "round_each_line = True\n"})
    cli.run("crystallize")
    [episode] = stored()
    assert (episode.episode.files, episode.label.visibility) == (("tax.py",), "workspace")
    assert cli.json("search", "why are totals rounded for the accountants?")[0]["kind"] == "episode"


def test_an_episode_follows_its_file_through_a_rename(fees, repo, cli, stored):
    cli.run("crystallize")
    repo.git("mv", FEES, "billing/charges.py")
    repo.commit("Rename", on="2025-07-01")
    cli.run("crystallize")
    assert stored()[0].episode.files == ("billing/charges.py",)
    assert "40 cents" in str(cli.json("why", "billing/charges.py"))


def test_a_commit_that_left_the_history_leaves_the_episodes(repo, cli, stored):
    repo.commit("Start", {"a.py": "a"})
    repo.commit(EXPLAINED, {"tax.py": "x"})
    cli.run("crystallize")
    repo.git("commit", "--amend", "-m", EXPLAINED.replace("accountants", "auditors"))
    cli.run("crystallize")
    [episode] = stored()
    assert "auditors" in episode.text


def test_entire_s_trailer_joins_a_commit_that_time_and_files_do_not(repo, transcript, cli, stored):
    repo.commit("Start", {"a.py": "a"}, on="2025-05-01")
    talk = transcript(on="2025-06-01").human("Regenerate the currency table from the bank's list.").agent("It is new.")
    repo.git("checkout", "--orphan", "entire/checkpoints/v1")
    repo.commit("Checkpoint", {"ab/cdef012345/0/metadata.json": f'{{"session_id": "{talk.session}"}}'})
    repo.git("checkout", "main")
    repo.commit("Currencies\n\nEntire-Checkpoint: abcdef012345", {"table.csv": "EUR"}, on="2025-06-20")
    cli.run("crystallize")
    assert stored()[0].episode.commits == (repo.git("rev-parse", "HEAD").strip(),)


def test_forgetting_a_turn_takes_its_words_out_and_keeps_the_rest(fees, cli, stored, store_folder):
    cli.run("crystallize")
    [turn] = [turn for turn in stored(TURNS) if "regulator" in turn.text]
    cli.run("forget", turn.id, "--yes")
    [episode] = stored()
    assert "40 cents" in episode.text
    assert files_holding("regulator", store_folder) == []


def test_a_forgotten_commit_s_episode_does_not_come_back(repo, cli, stored, store_folder):
    repo.commit(EXPLAINED, {"tax.py": "x"})
    cli.run("crystallize")
    cli.run("forget", stored()[0].id, "--yes")
    cli.run("crystallize")
    assert stored() == []
    assert files_holding("accountants", store_folder) == []


def test_forgetting_a_conversation_s_episode_forgets_its_turns(fees, cli, stored):
    cli.run("crystallize")
    cli.run("forget", stored()[0].id, "--yes")
    cli.run("crystallize")
    assert stored() == stored(TURNS) == []


def test_forgetting_a_fact_reaches_commit_messages_and_commands(repo, transcript, cli, stored, store_folder):
    sentence = "The warehouse door opens with the phrase purple walrus."
    repo.commit(
        f"Open the door\n\n{sentence} Couriers arrive before any clerk does, so their vans block the street.",
        {"d.py": "x"},
    )
    transcript().human("Tell the couriers how to get in.").shell(f"notify '{sentence}'").agent("They have been told.")
    cli.run("crystallize")
    cli.run("forget", cli.json("remember", sentence)["id"], "--yes")
    cli.run("crystallize")
    assert any("Couriers arrive" in episode.text for episode in stored())
    assert files_holding("walrus", store_folder) == []


def test_excluded_paths_and_retention_reach_episodes(fees, repo, cli, stored):
    repo.commit(EXPLAINED, {"vault/tax.py": "x"})
    cli.run("crystallize")
    assert len(stored()) == 2
    cli.run("config", "set", "exclude.paths", "vault")
    cli.run("config", "set", "turns.keep-days", "30")
    cli.run("crystallize")
    assert stored() == []


def test_a_secret_in_a_commit_or_an_error_is_not_stored(repo, transcript, cli, stored, store_folder):
    key = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"
    repo.commit(f"{EXPLAINED} It was tried with {key}.", {"tax.py": "x"})
    transcript().human("Deploy the tax service.").shell("deploy", f"error: bad token {key}", failed=True).agent("No.")
    cli.run("crystallize")
    assert len(stored()) == 2
    assert files_holding(key, store_folder) == []


@pytest.mark.parametrize("name", weights.CUES)
def test_each_cue_has_an_example(name):
    assert name in weights.cues_in(weights.CUES[name].example)
    assert name not in weights.cues_in("The table has three columns.")
