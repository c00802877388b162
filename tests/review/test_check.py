import json
import shutil
from pathlib import Path

import pytest
import yaml
from support.rotulus import Cli


def package(*tools, **scripts):
    return json.dumps({"name": "shop", "scripts": scripts, "devDependencies": dict.fromkeys(tools, "1.0.0")}, indent=2)


BEFORE = {"package.json": package("jest", test="jest", seed="node seed.js"), "yarn.lock": "", ".gitignore": "dist/\n"}
BEFORE |= {"scripts/seed.sh": "true\n", "scripts/keep.sh": "true\n", "src/cart.js": "\n", "docs/setup.md": "Setup\n"}
AFTER = {"package.json": package("vitest", test="vitest run"), "yarn.lock": None, "pnpm-lock.yaml": ""}
AFTER |= {"scripts/seed.sh": None, "docs/setup.md": None, "docs/start.md": "Start\n"}


@pytest.fixture
def moved_on(repo):
    repo.commit("Start", BEFORE)
    repo.commit("Move to pnpm and Vitest", AFTER)


def problems(cli):
    return [
        (p["file"], p["line"], p["kind"], p["name"])
        for p in json.loads(cli.run("check", "--json", code=1).stdout)["problems"]
    ]


def shallow_clone(repo, tmp_path):
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), tmp_path / "ci")
    return Cli(tmp_path / "ci")


@pytest.mark.parametrize("shallow", [False, True])
def test_lines_that_name_what_is_gone_are_found_with_no_store(cli, repo, moved_on, store_folder, tmp_path, shallow):
    lines = ["# Notes", "Run `scripts/seed.sh` first.", "See [the guide](docs/setup.md#top).", "We test with Jest."]
    lines += ["```sh", "npm run seed  # once", "yarn install", "```", "Seeding is in scripts/seed.sh, mostly."]
    repo.commit("Notes", {"AGENTS.md": "\r\n".join(lines).encode("utf-16"), "src/CLAUDE.md": "\nUse `npm run seed`.\n"})
    cli = shallow_clone(repo, tmp_path) if shallow else cli
    assert problems(cli) == [
        ("AGENTS.md", 2, "path", "scripts/seed.sh"),
        ("AGENTS.md", 3, "path", "docs/setup.md"),
        ("AGENTS.md", 4, "tool", "Jest"),
        ("AGENTS.md", 6, "script", "npm run seed"),
        ("AGENTS.md", 7, "tool", "Yarn"),
        ("AGENTS.md", 9, "path", "scripts/seed.sh"),
        ("src/CLAUDE.md", 2, "script", "npm run seed"),
    ]
    assert cli.run("check", code=1).stdout.startswith("AGENTS.md:2: `scripts/seed.sh` ") and not store_folder.exists()


@pytest.mark.parametrize("shallow", [False, True])
def test_lines_that_need_not_be_true_of_the_code_pass(cli, repo, moved_on, tmp_path, shallow):
    text = """Run `pnpm test` and `scripts/keep.sh`; the cart is `cart.js`.
Use pnpm, not Yarn. Never run `yarn install`.
`scripts/seed.sh` was removed. We migrated from Jest to Vitest.
The bundle is `dist/main.js`. Tests match `src/**/*.test.js` or `src/<name>/index.js`.
Create `src/orders.js` for a new feature, e.g. `src/foo.js`. See https://example.com/docs/setup.md.
Your settings are in `~/.config/shop/settings.json`. Read and/or write `application/json`.
`scripts/seed.sh` is on another branch. <!-- rotulus-ignore -->
<!-- rotulus-ignore -->
```sh
npm run seed
yarn install
```
```js
import seed from "scripts/seed.sh"
```
"""
    repo.commit("Notes", {"CLAUDE.md": text})
    cli = shallow_clone(repo, tmp_path) if shallow else cli
    assert cli.json("check") == {"ok": True, "with_store": False, "files": ["CLAUDE.md"], "problems": []}


@pytest.mark.parametrize("where", ["store", "no store", "shallow"])
@pytest.mark.parametrize(
    "change",
    [AFTER, {"package.json": package("jest", "eslint", test="jest", seed="node seed.js", lint="eslint .")}],
    ids=["replaced", "added"],
)
def test_the_block_goes_out_of_date_with_the_code(cli, repo, store_folder, tmp_path, monkeypatch, where, change):
    repo.commit("Start", BEFORE)
    cli.run("remember", "Jest taught us to keep `src/plans/next.js` small.")
    cli.run("crystallize")
    cli.run("reject", cli.fact("written in JavaScript")["id"])
    repo.commit("Add the block")
    known = cli.json("facts", "--all")

    def checker():
        monkeypatch.setenv("ROTULUS_HOME", str(store_folder if where == "store" else tmp_path / "none"))
        shutil.rmtree(tmp_path / "ci", ignore_errors=True)
        return shallow_clone(repo, tmp_path) if where == "shallow" else cli

    checker().run("check")
    repo.commit("Change the tools", change)
    if where != "shallow" or change is AFTER:  # with no history, what is new cannot be told from what was rejected
        assert {(file, kind) for file, _, kind, _ in problems(checker())} == {("AGENTS.md", "block")}
    monkeypatch.setenv("ROTULUS_HOME", str(store_folder))
    assert cli.json("facts", "--all") == known and repo.git("status", "--porcelain") == ""
    cli.run("crystallize")
    repo.commit("Update the block")
    checker().run("check")


def test_a_block_that_was_edited_or_cut_fails(cli, repo):
    cli.run("remember", "Refunds need approval.")
    cli.run("crystallize")
    repo.write({"AGENTS.md": "Mine.\n\n" + cli.block().replace("need", "never need")})
    assert problems(cli) == [("AGENTS.md", 5, "block", "")]
    assert "+- Refunds need approval." in cli.run("check", code=1).stdout
    repo.write({"AGENTS.md": cli.block().replace("<!-- rotulus:end -->", "")})
    assert problems(cli) == [("AGENTS.md", 5, "file", "")]


def test_the_pre_commit_hook_sees_what_is_about_to_be_committed(cli, repo):
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    program, *words = hook["entry"].split()
    assert (program, hook["pass_filenames"], hook["always_run"]) == ("rotulus", False, True)
    repo.commit("Start", BEFORE | {"AGENTS.md": "Run `seed.sh` first.\n"})
    cli.run(*words)
    repo.git("rm", "-q", "scripts/seed.sh")
    assert "AGENTS.md:1: `seed.sh` is gone." in cli.run(*words, code=1).stdout


@pytest.mark.parametrize(
    "text",
    [
        "Whatever happens, do not\nrun `yarn install` or\n`scripts/seed.sh` here.",
        "You must never:\n\n- run `yarn install`\n- use `scripts/seed.sh`",
        "## What was removed\n\n- `scripts/seed.sh`",
        "Users get it with `yarn add shop` or `npm install -g shop`.",
        "Start it with `pnpm test` or `yarn test`.",
        "The site's repository has the rules in\n`docs/voice.md`, and `npm run site` builds them.",
        "Run one test with `pnpm vitest src/totals.test.js`. Its shape is that of `src/module_file.js`.",
        "- Convert `scripts/seed.sh` to JavaScript.",
        "Seeding was slow at first. The cause lay in `scripts/seed.sh`.",
        "Each of a user's plugins has a `setup.md`.",
    ],
)
def test_a_line_is_read_with_what_stands_around_it(cli, repo, moved_on, text):
    repo.commit("Notes", {"AGENTS.md": text + "\n"})
    cli.run("check")


def test_a_short_name_is_stale_if_it_was_there_when_the_line_was_written(cli, repo):
    repo.commit("Start", BEFORE | {"AGENTS.md": "Before you begin, take the time\nto read `setup.md`.\n"})
    repo.commit("Move on", AFTER)
    assert problems(cli) == [("AGENTS.md", 2, "path", "setup.md")]


HOOKED = '[project]\nname = "shop"\ndynamic = ["dependencies"]\n[tool.hatch.metadata.hooks.versions]\n'


@pytest.mark.parametrize(
    ("file", "before", "after", "tool"),
    [
        (
            "pyproject.toml",
            '[project]\nname = "shop"\n' + 'dependencies = ["redis"]',
            HOOKED + 'dependencies = ["redis"]',
            "Redis",
        ),
        ("package.json", package("vite"), package("vite").replace("1.0.0", "workspace:*"), "Vite"),
    ],
)
def test_a_tool_that_is_declared_in_another_way_has_not_left(cli, repo, file, before, after, tool):
    repo.commit("Start", {file: before, "AGENTS.md": f"We use {tool}.\n"})
    repo.commit("Declare it in another way", {file: after})
    cli.run("check")
    repo.commit("Drop it", {file: after.replace(tool.lower(), "other")})
    assert problems(cli) == [("AGENTS.md", 1, "tool", tool)]
