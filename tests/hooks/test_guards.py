import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repos import Repo
from support.rotulus import files_holding

from rotulus.core import workspaces
from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.values.errors import Refused
from rotulus.facts import service as facts
from rotulus.project.guards import proposals, service
from rotulus.project.guards.attempts import Attempt
from rotulus.project.guards.patterns import Pattern

RULE = "Never push to main."
# For each pattern, the command lines that it holds and those that it lets through, in a checkout of main.
COMMANDS = {
    "command git push main": (
        [
            "git push origin main",
            "git push",
            "git push -u origin HEAD",
            "git push origin HEAD:main",
            "git push origin +fix:refs/heads/main",
            "git push origin fix 'main' --force",
            "git push --all",
            "npm test && git push origin main 2>&1 | tail -3",
            "make\ngit \\\n  push origin main # now",
            "GIT_TRACE=1 /usr/bin/git -C . -c a=b --no-pager push origin main",
            "bash -lc 'cd billing; git push'",
            'sudo -u ci env A=1 timeout 30 sh -c "git push origin main"',
            "direnv exec . git push",
            "if true; then (git push origin main); fi",
            'echo "done: $(git push origin main)"',
            'git push origin "$(git branch --show-current)"',
            "B=main; git push origin $B",
            "git checkout -b fix && git switch main && git push",
            "bash <<EOF\ngit push origin main\nEOF",
            "git commit -m \"$(cat <<'EOF'\nIt's done (really)\nEOF\n)\" && git push",
        ],
        [
            "git push origin fix",
            "git push origin main:fix",
            "git push origin main-menu",
            "git push --tags",
            "git push --dry-run origin main",
            "git checkout -b fix && git push -u origin HEAD",
            "git -C ../tree push",
            "cd ../tree && git push",
            "git pull origin main",
            "git stash push -m main",
            "git commit -m 'Never git push origin main; ever'",
            "git commit -m \"$(cat <<'EOF'\nExplain `git push origin main`\n\ngit push origin main\nEOF\n)\"",
            "grep -rn 'git push origin main' docs",
            "echo git push origin main",
            "ls # git push origin main",
            "cat > notes.md <<EOF\ngit push origin main\nEOF",
        ],
    ),
    "command git push --force": (["git push -uf origin x", "git push origin +x"], ["git push origin x", "rm -f x"]),
    "command git commit --no-verify": (["git commit -anm x"], ["git commit -m --no-verify", "git commit -mnew"]),
    "command git commit main": (["git commit -m x"], ["git -C ../tree commit -m main"]),
    "command rm -rf": (["rm -fr a", "rm a -R --force", "ls | xargs rm -r -f", "find . -exec rm -rf {} +"], ["rm -r a"]),
    "command npm install": (["npm i x", "npm --prefix web install"], ["npm run install", "pnpm install"]),
    "command pip install": (["python3 -m pip install x", ".venv/bin/pip3 install x"], ["uv pip install x"]),
    "command prisma migrate reset": (["npx -y prisma@6 migrate reset", "pnpm prisma migrate reset"], ["prisma format"]),
    "command kubectl delete": (["kubectl -n a --context=b delete pod x"], ["kubectl get pod delete"]),
    "command deploy.sh prod*": (["./ops/deploy.sh production", "bash ops/deploy.sh prod"], ["cat deploy.sh prod"]),
    "command ^pytest": (["cd a && pytest -q"], ["uv run pytest", "command -v pytest"]),
    "path billing/generated": (
        [
            "echo x >> billing/generated/client.py",
            "cd billing && sed -i s/a/b/ ./generated/../generated/client.py",
            "echo x | tee $PWD/billing/gen*/client.py",
            "cp new.py billing/generated/",
            "rm -r billing",
            "git -C billing rm generated/client.py",
            "touch ../tree/billing/generated/new.py",
            "touch shortcut/client.py",
        ],
        [
            "cat billing/generated/client.py",
            "cp billing/generated/client.py /tmp/x",
            "sed -n 1p billing/generated/client.py",
            "touch web/billing/generated/x billing/generated.md",
            "git commit -m 'rm billing/generated'",
        ],
    ),
    "path *.lock": (["rm web/yarn.lock"], ["uv lock", "touch /tmp/a.lock"]),
    "read .env*": (["cat web/.env.local", "grep KEY .env", "source .env", "wc < .env"], ["grep .env .gitignore"]),
}


def test_patterns_hold_for_ordinary_spellings_and_not_for_mentions(repo, tmp_path):
    repo.commit("Start", {"billing/generated/client.py": ""})
    repo.git("branch", "-M", "main")
    repo.git("worktree", "add", "-q", "-b", "other", tree := repo.path.parent / "tree")
    (repo.path / "shortcut").symlink_to("billing/generated")
    for text, (held, free) in COMMANDS.items():
        pattern = Pattern(*text.split(" ", 1))
        for line in held + free:
            attempt = Attempt(str(repo.path), line)
            assert pattern.matches(attempt, [str(repo.path), str(tree)]) == (line in held), (text, line)
            assert line in free or pattern.matches(attempt, None), (text, line)


@given(st.lists(st.sampled_from([*"'\"`()<>|&;#\\ \n-=", "$(", "<<", "git push", "sh -c", "env", "cp", "x"])))
def test_no_command_line_breaks_the_check(pieces):
    assert not Pattern("command", "make deploy").matches(Attempt("/", "".join(pieces)), None)


@pytest.mark.parametrize(
    ("rule", "proposed"),
    [
        ("Never push directly to main or master.", ["command git push main", "command git push master"]),
        ("Don't force-push.", ["command git push --force"]),
        ("Do not commit on the `release` branch; open a pull request.", ["command git commit release"]),
        ("Never commit with --no-verify.", ["command git commit --no-verify"]),
        ("Never run `make reset-db`, use `make migrate`.", ["command make reset-db"]),
        ("Use `uv run pytest`, not `pytest`.", ["command ^pytest"]),
        ("Use pnpm instead of npm.", ["command npm"]),
        ("Do not edit src/generated/ by hand. Run `make client`.", ["path src/generated/"]),
        ("Never read `.env`.", ["read .env"]),
        ("NEVER use git add -A here.", ["command git add -A"]),
        ("Ask me before running `make deploy`.", ["command make deploy"]),
        ("Always run `make test` first.", []),
        ("Never use `any` in TypeScript code.", []),
        ("Never edit the generated client by hand.", []),
    ],
)
def test_a_pattern_is_proposed_from_what_the_rule_forbids(rule, proposed):
    assert [f"{pattern.kind} {pattern.text}" for pattern in proposals.propose(rule)] == proposed


def test_each_agent_asks_if_it_can_and_denies_if_not(agent, cli):
    claude = agent("claude-code")
    assert claude.before(claude.runs("git push origin main")) == ("", "")
    cli.run("guard", "add", RULE)
    cli.run("guard", "add", "The client is generated.", "--path", "client/")
    for name, command, edit in [
        ("claude-code", "ask", "ask"),
        ("codex", "deny", "deny"),
        ("gemini", "ask", "ask"),
        ("cursor", "ask", "deny"),
        ("copilot", "ask", "ask"),
    ]:
        one = agent(name)
        decision, reason = one.before(one.runs("git push origin main"))
        assert (decision, RULE in reason, one.before(one.edits("client/api.py"))[0]) == (command, True, edit), name
        assert one.before(one.reads("client/api.py"))[0] == one.before(one.runs("git push origin x"))[0] == "", name
    assert claude.before(claude.runs("git push origin main"), permission_mode="bypassPermissions")[0] == "deny"
    assert cli.json("stats")["delivery"]["guarded_calls"] == 11


def test_a_guard_holds_in_its_own_project_and_a_personal_one_in_all(agent, cli, tmp_path):
    other = Repo.create(tmp_path / "other")
    cli.run("init", "--yes", "--project", other.path)
    cli.run("guard", "add", RULE)
    cli.run("remember", "--workspace", "@personal", "--personal", "Never use sudo.")
    cli.run("guard", "add", "--workspace", "@personal", "Never use sudo.")
    codex = agent("codex", folder=other.path)
    assert [codex.before(codex.runs(line))[0] for line in ("git push origin main", "sudo ls")] == ["", "deny"]


@pytest.mark.both_stores
@pytest.mark.parametrize("ending", [("guard", "remove"), ("reject",), ("forget", "--yes")])
def test_a_guard_ends_with_its_rule(ending, agent, cli, store_folder):
    made = cli.json("guard", "add", "Never deploy by hand.", "--command", "shipit zanzibar")
    assert cli.json("guard", "list") == [made]
    codex = agent("codex")
    assert codex.before(codex.runs("shipit zanzibar"))[0] == "deny"
    cli.run(*ending, made["id"][:8])
    assert cli.json("guard", "list") == [] and codex.before(codex.runs("shipit zanzibar"))[0] == ""
    assert "forget" not in ending or not files_holding("zanzibar", store_folder)


def test_a_guard_follows_its_rule_through_an_edit_and_a_merge(cli):
    made = cli.json("guard", "add", RULE)
    cli.run("review", "--edit", made["id"], "Never push to main, even for a typo.")
    assert "even for a typo" in cli.run("guard", "list").stdout
    kept = cli.json("remember", "All changes go through pull requests.")
    cli.run("review", "--merge", made["id"], kept["id"])
    assert [(one["id"], one["patterns"]) for one in cli.json("guard", "list")] == [(kept["id"], made["patterns"])]
    cli.run("guard", "remove", kept["id"])
    assert cli.json("guard", "list") == []


def test_a_guard_ends_when_a_person_reverses_its_rule(cli):
    cli.run("guard", "add", RULE)
    cli.run("remember", "Always push to main.")
    assert cli.fact("Never push")["state"] == "superseded" and cli.json("guard", "list") == []


def test_an_agent_can_neither_make_nor_lift_a_guard(agent, cli, repo, store_folder):
    codex = agent("codex")
    assert codex.before(codex.runs("rotulus guard add 'Never test.' --command pytest"))[0] == "deny"
    assert codex.before(codex.runs("rotulus reject 1234"))[0] == ""
    rule = cli.json("guard", "add", RULE)["id"]
    for line in (f"uvx rotulus guard remove {rule}", f"rotulus reject {rule}", "rotulus hook uninstall"):
        assert codex.before(codex.runs(line))[0] == "deny"
    assert codex.before(codex.runs("rotulus guard list"))[0] == ""
    with Engine.open(store_folder) as engine:
        project = workspaces.in_folder(engine, OWNER, repo.path, create=False)
        with pytest.raises(Refused):
            service.remove(engine, AGENT, project.workspace, rule)
        with pytest.raises(Refused):
            service.add(engine, AGENT, project, rule, [Pattern("command", "ls")])
        facts.remember(engine, AGENT, project, "Always push to main.")
    assert codex.before(codex.runs("git push origin main"))[0] == "deny"


@pytest.mark.parametrize(
    ("options", "cause"),
    [((), "--command"), (("--command", "a && b"), "not one command"), (("--path", "../x"), "'..'")],
)
def test_a_guard_that_could_not_work_is_refused_and_nothing_is_stored(options, cause, cli):
    assert cause in cli.run("guard", "add", "Be careful.", *options, code=1).stderr
    assert cli.believed() == []
