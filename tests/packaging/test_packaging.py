import ast
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.machinery import ModuleSpec
from pathlib import Path

import pytest
import yaml
from snowballstemmer.english_stemmer import EnglishStemmer
from support import agents

import rotulus
from rotulus.core import extras

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def read(path):
    return json.loads((ROOT / path).read_text(encoding="utf-8"))


def test_each_extra_is_known_and_documented():
    declared = {name: tuple(wanted) for name, wanted in PROJECT["optional-dependencies"].items() if name != "dev"}
    assert declared == extras.EXTRAS
    section = (ROOT / "docs/install.md").read_text().partition("## Extras\n")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", section, re.M)) == set(declared)


@pytest.mark.parametrize(
    ("marker", "has_pip", "start"),
    [("pipx_metadata.json", True, "pipx inject rotulus "), ("", True, " -m pip install "), ("", False, "uv pip ")],
)
def test_the_command_suits_the_installer(tmp_path, monkeypatch, marker, has_pip, start):
    (prefix := tmp_path / "rotulus").mkdir()
    (prefix / (marker or "other")).touch()
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: ModuleSpec(name, None) if has_pip else None)
    assert start in extras.how_to_install("s3")


@pytest.mark.parametrize(
    ("module", "extra", "words", "variables"),
    [
        ("psycopg", "postgres", "facts", {"ROTULUS_DATABASE_URL": "postgresql:///absent"}),
        ("sqlcipher3", "encrypt", "encrypt --passphrase", {"ROTULUS_PASSPHRASE": "long enough to be taken"}),
        ("botocore", "s3", "backup s3://bucket/prefix", {}),
        ("onnxruntime", "embeddings", "search invoices", {"ROTULUS_EMBEDDINGS": "Xenova/all-MiniLM-L6-v2"}),
        ("opentelemetry.sdk", "otel", "serve --port 0", {"OTEL_EXPORTER_OTLP_ENDPOINT": "file:///unused"}),
    ],
)
def test_a_missing_extra_names_its_install_command(cli, repo, store_folder, module, extra, words, variables):
    cli.run("remember", "Invoices go out on Mondays.")
    shutil.rmtree(store_folder / "notices")
    start = f"import sys; sys.modules[{module!r}] = None; from rotulus.interfaces.main import main; main()"
    command = [sys.executable, "-c", start, *words.split()]
    done = subprocess.run(
        command, cwd=repo.path, env=os.environ | variables, capture_output=True, text=True, timeout=90
    )
    assert extras.how_to_install(extra) in done.stderr
    assert "Traceback" not in done.stderr
    assert ("Mondays" in done.stdout) == (extra == "embeddings")


def test_both_stemmers_make_the_same_index():
    built = pytest.importorskip("Stemmer").Stemmer("english")
    words = set(re.findall("[a-z]+", "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))))
    assert [word for word in words if EnglishStemmer().stemWord(word) != built.stemWord(word)] == []


@pytest.mark.parametrize(
    ("shell", "typed"),
    [
        (
            "bash",
            'eval "$(rotulus completion bash)"; COMP_WORDS=(rotulus cryst); COMP_CWORD=1;'
            ' _rotulus_completion rotulus; echo "${COMPREPLY[@]}"',
        ),
        ("fish", "rotulus completion fish | source; complete -C 'rotulus cryst'"),
    ],
    ids=["bash", "fish"],
)
def test_a_shell_completes_a_command(shell, typed):
    if not shutil.which(shell) or sys.platform != "linux":
        pytest.skip(f"It needs a recent {shell}.")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([shell, "-c", typed], env=os.environ | path, capture_output=True, text=True, check=True)
    assert done.stdout.split()[0] == "crystallize"


def test_the_plugin_has_what_init_would_register(cli, repo):
    cli.run("hook", "install", "--agent", "claude-code", "--shared")
    plugin, [listed] = read(".claude-plugin/plugin.json"), read(".claude-plugin/marketplace.json")["plugins"]
    assert read(plugin["hooks"]) == read(repo.path / ".claude/settings.json")
    assert plugin["mcpServers"] == read(repo.path / ".mcp.json")["mcpServers"]
    assert (ROOT / plugin["skills"] / "rotulus-learn/SKILL.md").is_file()
    assert (plugin["name"], plugin["version"]) == (listed["name"], rotulus.__version__)


@pytest.mark.parametrize("is_on", [True, False])
def test_init_leaves_claude_code_to_the_plugin(cli, home, is_on):
    agents.in_use(home, "claude-code")
    settings = home / agents.SETTINGS["claude-code"]
    settings.write_text(json.dumps({"enabledPlugins": {"rotulus@rotulus": is_on}}))
    cli.run("init", "--yes")
    assert ("hooks" in read(settings), "by the plugin" in cli.run("doctor").stdout) == (not is_on, is_on)


def test_a_version_is_new_until_it_is_tagged(repo):
    def new():
        return subprocess.run(["sh", ROOT / "scripts/new-version"], cwd=repo.path, capture_output=True).stdout.strip()

    repo.commit("Release", {"src/rotulus/core/version.py": (ROOT / "src/rotulus/core/version.py").read_text()})
    assert new() == rotulus.__version__.encode()
    repo.git("tag", f"v{rotulus.__version__}")
    assert new() == b""


def test_publishing_waits_for_a_new_version_and_the_published_clients():
    release, tests = (
        yaml.safe_load((ROOT / f".github/workflows/{name}.yml").read_text())["jobs"] for name in ("release", "tests")
    )
    assert ("build" in release["publish"]["needs"], release["build"]["needs"]) == (True, "tests")
    assert release["tests"]["if"] == "needs.version.outputs.new != ''"
    assert {"run": ".ci/run"} in tests["everything"]["steps"]
    assert "scripts/test-clients" in (ROOT / ".ci/run").read_text()


def test_every_package_that_the_source_imports_is_declared():
    """The integrations are left out: each imports the framework that its user already has."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    extras = (needed for extra, needed in project["optional-dependencies"].items() if extra != "dev")
    declared = {_normalized(one) for needed in (project["dependencies"], *extras) for one in needed}
    files = (file for file in Path(__file__).parents[2].glob("src/**/*.py") if "integrations" not in file.parts)
    imported = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            imported.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    imported -= {*sys.stdlib_module_names, "rotulus"}
    providers = importlib.metadata.packages_distributions()
    undeclared = [name for name in imported if declared.isdisjoint(map(_normalized, providers.get(name, [name])))]
    assert "click" in imported and undeclared == []


def _normalized(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")
