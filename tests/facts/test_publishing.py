import json
from unittest import mock

import pytest
from support.machines import Machine, bare_remote, everything_in
from support.rotulus import files_holding
from support.transcripts import ClaudeTranscript

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.text import off_record, screen
from rotulus.facts import details

ORDINARY = "Never round a refund twice, because the totals must match."
HELD = {
    "Ingrid": "Never send invoices to Ingrid, because the account is frozen.",
    "okonkwo": "Never refund okonkwo without approval.",
    "ops@harbour.example": "Always copy ops@harbour.example on releases.",
    "020 7946 0018": "Always call 020 7946 0018 before a deploy.",
    "vault-7.corp.example": "Always fetch certificates from vault-7.corp.example.",
    "10.40.2.19": "Never restart 10.40.2.19 during the day.",
    "damned": "Never touch the damned billing tests.",
    "his": "Never merge his branches without a review.",
}


@pytest.fixture
def said(cli, repo, transcript):
    repo.commit("Start", {"app.py": "x = 1\n"})
    for sentence in (ORDINARY, *HELD.values()):
        transcript().human(sentence)
    return cli.run("crystallize")


def lines(cli):
    return [line[2:] for line in cli.block().splitlines() if line.startswith("- ") and line.endswith(".")]


def test_only_what_gives_nothing_away_is_published_and_the_rest_waits_with_a_reason(said, cli):
    assert ORDINARY in lines(cli) and not set(HELD.values()) & set(lines(cli))
    waiting = {item["text"]: item for item in cli.json("review") if item["question"] == "publish"}
    assert all(f'"{detail}"' in waiting[sentence]["reason"] for detail, sentence in HELD.items())
    assert "given to your agent only" in said.stdout
    cli.run("review", "--accept", waiting[HELD["Ingrid"]]["id"])
    assert HELD["Ingrid"] in lines(cli) and len(cli.json("review")) == len(HELD) - 1


def test_a_line_from_before_the_test_existed_leaves_the_block_with_its_reason(cli, repo, transcript, caplog):
    transcript().human(ORDINARY).human(HELD["Ingrid"])
    with (
        mock.patch("rotulus.facts.publishing._needs_test", return_value=False),
        mock.patch("rotulus.facts.rechecks.VERSION", "earlier"),
    ):
        cli.run("crystallize")
    repo.commit("Add the block")
    assert HELD["Ingrid"] in lines(cli)
    cli.run("context", "--write")
    assert 'does not have "Ingrid"' in caplog.text and lines(cli) == [ORDINARY]


def test_the_users_agent_is_told_what_is_held(said, repo, store_folder):
    from rotulus.core import workspaces
    from rotulus.project.hooks import digest

    with Engine.open(store_folder) as engine:
        project = workspaces.in_folder(engine, OWNER, repo.path, create=False)
        told = digest.make(engine, OWNER, project, "claude-code", "next", continues=True).text
    assert all(sentence in told for sentence in HELD.values())


def test_a_detail_counts_as_known_once_a_tracked_file_has_it(said, cli, repo):
    repo.commit("Chat", {"chat.jsonl": "Ingrid", "CLAUDE.md": "<!-- rotulus:begin -->\nokonkwo\n<!-- rotulus:end -->"})
    repo.commit("Certificates", {"deploy.sh": "curl https://vault-7.corp.example/certs 10.40.2.190\n"})
    repo.write({"notes.txt": "ops@harbour.example"})
    cli.run("crystallize")
    assert set(HELD.values()) & set(lines(cli)) == {HELD["vault-7.corp.example"]}


@pytest.mark.parametrize(
    ("sentence", "found"),
    [
        ("Keep functions under 40 lines, and run `make test-e2e` before PRs on Fridays.", ()),
        ("Ask Grant before deleting PostgreSQL backups.", ("Grant",)),
        ("Copy ~/work/keys to /srv/data/app, not to /health.", ("~/work/keys", "/srv/data/app")),
        ("Deploy to web-12 only.", ("web-12",)),
        ("Ne jamais modifier les fichiers générés.", ()),
        ("Ne jamais écrire à Mathilde.", ("Mathilde",)),
        ("Никогда не изменяй сгенерированные файлы.", ()),
        ("Не отправляй файлы Светлане.", ("Светлане",)),
        ("生成されたファイルは編集しないでください。", ()),
        ("佐藤さんにファイルを送信しないでください。", ("佐藤",)),
        ("Логи и тесты проверяем перед деплоем, миграции не трогаем.", ()),
        ("Логи отправляй васе.", ("васе",)),
        ("部署之前必須執行測試，否則快取會過期。", ()),
        ("部署之前通知客户陈大文。", ("陈大文",)),
        ("Tag the commit `vX.Y.Z`, with a 64x64 icon.", ()),
        ("The login server runs 24.1.3.", ("24.1.3",)),
        ("რუსუდანს", ("რუსუდანს",)),
    ],
)
def test_details_in_any_script(sentence, found):
    assert details.details(sentence) == found


def test_a_held_fact_is_synced_only_once_accepted_and_an_edit_leaves_no_trace(tmp_path, home):
    remote = bare_remote(tmp_path)
    ana, bo = Machine(tmp_path, "ana", remote.path), Machine(tmp_path, "bo", remote.path)
    for sentence in (ORDINARY, HELD["Ingrid"], HELD["okonkwo"], HELD["10.40.2.19"]):
        ClaudeTranscript.in_home(home, ana.folder).human(sentence)
    ana.run("crystallize")
    ana.run("sync")
    ana.run("review", "--accept", ana.fact("10.40.2.19")["id"], "--reject", ana.fact("okonkwo")["id"])
    ana.run("review", "--edit", ana.fact("Ingrid")["id"], edited := "Never send invoices to a frozen account.")
    ana.run("sync")
    bo.run("sync")
    assert set(bo.states()) == {ORDINARY, HELD["10.40.2.19"], edited}
    assert "ingrid" not in everything_in(remote) and "okonkwo" not in everything_in(remote)


@pytest.mark.parametrize(
    "request_",
    ["Off the record: {}", "{} Please don't save this.", "Don't write this down, but: {}", "Не записывай это. {}"],
)
def test_what_is_said_in_confidence_is_not_stored(request_, cli, transcript, store_folder):
    talk = transcript().human(request_.format("Never mention the wombat deal.")).agent("No word of the wombat deal.")
    talk.human(ORDINARY)
    cli.run("crystallize")
    assert cli.believed() == [ORDINARY] and files_holding("wombat", store_folder) == []


def test_a_later_request_takes_back_the_last_exchange(cli, transcript, store_folder):
    talk = transcript().human(ORDINARY).human("Never mention the wombat deal.").agent("No word of the wombat deal.")
    cli.run("crystallize")
    talk.human("Actually, don't save that.")
    cli.run("crystallize")
    assert cli.believed() == [ORDINARY] and files_holding("wombat", store_folder) == []


def test_an_applications_user_can_speak_off_the_record(store_folder):
    with Memory.open(workspace="chat") as memory:
        messages = ["I live in Leeds.", "Nice.", "Off the record, I work at Wombat Ltd.", "Wombat it is."]
        messages += ["I am allergic to quinces.", "No quinces.", "Don't remember that."]
        for number, text in enumerate(messages):
            memory.add_conversation(
                "c", [Turn(id=str(number), speaker="assistant" if number % 2 else "user", text=text)]
            )
        assert "Leeds" in json.dumps([hit.text for hit in memory.search("Leeds")])
    assert files_holding("wombat", store_folder) == files_holding("quince", store_folder) == []


@pytest.mark.parametrize(
    "text", ["Don't save this file yet.", "Don't store that in the session.", "Read the offset off the record header."]
)
def test_talk_about_code_is_no_request(text):
    assert off_record.request(text) is None


@pytest.mark.parametrize("text", ["user <private> signed in\nuser <private> left", "<Private>\n<Home />\n</Private> x"])
def test_a_lone_private_tag_in_a_file_hides_nothing(text, cli, tmp_path):
    assert screen.document(f"{text} <private>a</private>!") == f"{text} !"
    (file := tmp_path / "system.log").write_text(f"{text}\nthe quokka arrived")
    cli.run("document", "add", file)
    assert "quokka" in cli.run("search", "quokka").stdout


@pytest.mark.parametrize("launcher", ["uv run", "python -m"])
def test_a_launcher_that_was_seen_to_help_replaces_the_failing_command(cli, repo, transcript, launcher):
    manifest = '[project]\nname = "shop"\ndependencies = ["pytest"]\n[tool.pytest.ini_options]\n'
    repo.commit("Start", {"pyproject.toml": manifest, "tests/test_a.py": "import shop\n"})
    cli.run("crystallize")
    assert "Test: `pytest`" in cli.block()
    talk = transcript().human("Run the tests.")
    talk.shell("pytest", "ModuleNotFoundError: No module named 'shop'", failed=True)
    talk.shell(f"{launcher} pytest", "1 passed")
    cli.run("crystallize")
    assert f"`pytest` fails here: use `{launcher} pytest`." in lines(cli) and "Test: `pytest`" not in cli.block()


@pytest.mark.parametrize(
    "name", ["os.path", "os.path.join", "datetime.datetime.utcnow", "logging.info", "console.log", "errors.New"]
)
def test_a_standard_librarys_name_is_no_detail(name):
    assert details.details(f"Never use `{name}` in new code.") == ()


@pytest.mark.parametrize(
    "host", ["os.example.com", "queue.internal", "email.okonkwo", "console.corp", "http.io", "os.path:8080", "log.prod"]
)
def test_a_host_that_starts_like_a_library_is_a_detail(host):
    assert details.details(f"Never call {host} from tests.") == (host,)


def test_a_name_from_an_imported_library_is_published(cli, repo, transcript):
    repo.commit("Start", {"app.py": "import redis\nimport requests\n"})
    names = ("requests.get", "requests.internal", "redis.cache", "billing.get")
    for name in names:
        transcript().human(f"Never call {name} from a view.")
    cli.run("crystallize")
    assert lines(cli)[-1:] == ["Never call requests.get from a view."] and cli.block().count("Never call") == 1
