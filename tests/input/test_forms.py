"""A file gives the same result however it was saved, and wherever it is read."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import samples
from support.parsers import PARSERS, parsed
from support.repos import Repo
from support.transcripts import steps_for, steps_in, write_lines

from rotulus.core.io.text_files import printable_name
from rotulus.core.values.time import parse_instant
from rotulus.facts.code import file_versions
from rotulus.wiki.storage import PAGE_CHARS_MAX

FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("name", PARSERS)
def test_an_encoding_or_a_line_ending_changes_nothing(name, tmp_path):
    sample = PARSERS[name].sample
    clean = parsed(name, sample.encode(), tmp_path)
    assert clean and not isinstance(clean, Exception)
    assert [form for form, saved in FORMS.items() if parsed(name, saved(sample), tmp_path) != clean] == []


@pytest.mark.parametrize(
    "name", [*samples.MANIFESTS, *(name for name in PARSERS if name.endswith((".json", ".jsonl")))]
)
def test_blank_lines_change_nothing(name, tmp_path):
    sample = PARSERS[name].sample
    assert parsed(name, f"\n{sample}\n  \n\n".encode(), tmp_path) == parsed(name, sample.encode(), tmp_path)


@pytest.mark.parametrize(
    ("encoding", "said"),
    [
        ("cp1252", "Serve the “crème brûlée” from the café menu first."),
        ("cp1251", "Никогда не изменяй сгенерированные файлы вручную."),
        ("shift_jis", "生成されたファイルは手で編集しないでください。表示が壊れます。"),
    ],
)
def test_a_line_from_another_editor_spoils_no_other(encoding, said, tmp_path):
    lines = [f'{{"role": "user", "text": "{text}"}}\n' for text in ("Zoë’s café", said)]
    (path := tmp_path / "a.jsonl").write_bytes(lines[0].encode() + lines[1].encode(encoding))
    assert [step.text for step in steps_in(path)] == ["Zoë’s café", said]


@pytest.mark.parametrize(
    "changes",
    [
        {"deps": "Deps", "commands": "COMMANDS", "[testenv": "[TestEnv"},
        {"= pytest\n": '= "pytest"\n', "ruff check .": "'ruff check .'"},
        {"deps =": "deps:", "commands =": "commands:"},
        {"= pytest\n": "= pytest  ; the runner\n", "\ndeps": "\n  deps", "\ncommands": "\n  commands"},
    ],
    ids=["case", "quotes", "colons", "comments and indentation"],
)
def test_an_ini_file_is_read_as_people_write_it(changes, tmp_path):
    text = clean = samples.MANIFESTS["tox.ini"]
    for old, new in changes.items():
        text = text.replace(old, new)
    assert parsed("tox.ini", text.encode(), tmp_path) == parsed("tox.ini", clean.encode(), tmp_path)


@pytest.mark.parametrize(
    "time",
    [
        "2025-06-01T14:30:00+05:30",
        "2025-06-01 09:00:00z",
        1748768400,
        "1748768400",
        1748768400 * 10**6,
        1748768400 * 10**9,
    ],
)
def test_a_time_in_any_zone_or_unit(tmp_path, time):
    [step] = steps_in(write_lines(tmp_path / "a.jsonl", {"role": "user", "text": "Hi.", "time": time}))
    assert step.at == parse_instant(samples.AT)


def test_a_time_that_could_be_two_days_is_reported(tmp_path):
    path, reasons = write_lines(tmp_path / "a.jsonl", {"role": "user", "text": "Hi.", "time": "01/06/2025"}), []
    assert len(steps_in(path, skipped=reasons)) == 1 and "ISO 8601" in reasons[0]


def test_a_transcript_in_windows_1252_is_found_by_its_folder(home, tmp_path):
    (folder := tmp_path / "café").mkdir()
    (path := home / ".codex/sessions/a.jsonl").parent.mkdir(parents=True)
    path.write_bytes(samples.TRANSCRIPTS["codex.jsonl"].replace("/srv/shop", folder.as_posix()).encode("cp1252"))
    assert steps_for(folder)[0].text == samples.RULE


def test_a_file_that_is_too_long_for_a_page_becomes_several(cli, tmp_path):
    sections = [f"## Release {number}\n\n{f'Change {number} was made. ' * 40}".strip() for number in range(170)]
    (folder := tmp_path / "notes").mkdir()
    (folder / "log.md").write_text("---\nvisibility: role:ops\n---\n" + "\n\n".join(sections), encoding="utf-8")
    count = cli.json("wiki", "import", folder)["written"]
    pages = [cli.json("wiki", "load", "log" + f" (part {n})" * (n > 1)) for n in range(1, count + 1)]
    assert len("".join(sections)) > 2 * PAGE_CHARS_MAX and {page["page"]["visibility"] for page in pages} == {
        "role:ops"
    }
    assert "\n\n".join(page["content"].partition("\n\n[Continued]")[0] for page in pages) == "\n\n".join(sections)
    assert all(page["links"]["backlinks"] for page in pages[1:])
    assert cli.json("wiki", "import", folder) == {"written": 0, "unchanged": count}


ODD_NAMES = ["-rf", "a b (copy 2)", "İI ıi 叉", "cafe\u0301", "100% 'it's' $HOME; [x]"]
if sys.platform == "linux":
    ODD_NAMES += ['a\n"b"*', os.fsdecode(b"caf\xe9")]
ASCII_ONLY = {"LC_ALL": "C", "LANGUAGE": "de", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name(cli, tmp_path, name):
    cli.folder = (repo := Repo.create(tmp_path / printable_name(name))).path
    transcript = {f".rotulus/transcripts/{name}.jsonl": samples.TRANSCRIPTS["plain.jsonl"]}
    repo.commit("Start", {"package.json": samples.MANIFESTS["package.json"], f"{name}.md": "Oak is best."} | transcript)
    cli.run("crystallize")
    assert samples.RULE in cli.believed() and "React" in cli.block()
    cli.run("document", "add", "--", f"{name}.md")
    assert "Oak is best." in cli.run("search", "oak").stdout
    cli.run("adopt", ".")
    if name.isprintable() or name != printable_name(name):  # a page's path has no line break, and the refusal says so
        cli.run("wiki", "import", ".")
        assert "Oak is best." in cli.run("wiki", "load", "--", printable_name(name)).stdout
    cli.run("export", tmp_path / f"{printable_name(name)}.gz")
    cli.run("import", tmp_path / f"{printable_name(name)}.gz", "--workspace", "copy")
    assert samples.RULE in [fact["text"] for fact in cli.json("facts", "--workspace", "copy")]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems' names are always text")
def test_a_folder_or_words_that_are_not_utf8(cli, tmp_path):
    remembered = [sys.executable, "-m", "rotulus", "remember", "The café opens at nine.".encode("cp1252")]
    subprocess.run(remembered, cwd=cli.folder, check=True, capture_output=True)
    assert cli.believed() == ["The café opens at nine."]
    cli.folder = Repo.create(tmp_path / os.fsdecode(b"caf\xe9")).path
    assert "café is not in UTF-8" in cli.run("crystallize", code=1).stderr


def test_another_locale_and_time_zone_learn_the_same(tmp_path):
    def learned(name, environment):
        repo = Repo.create(tmp_path / name / "İş café")
        repo.commit("Start", {"pyproject.toml": samples.MANIFESTS["pyproject.toml"]}, on="2025-01-31")
        transcript = {".rotulus/transcripts/é.jsonl": samples.TRANSCRIPTS["plain.jsonl"]}
        moved = samples.MANIFESTS["pyproject.toml"].replace("flask", "fastapi")
        repo.commit(
            "Replace Flask — İ",
            {"pyproject.toml": moved, "ü/package.json": samples.MANIFESTS["package.json"]} | transcript,
            on="2025-05-31",
        )
        environment = os.environ | environment | {"ROTULUS_HOME": str(tmp_path / name / "store")}
        for words in ["crystallize"], ["facts", "--all", "--json"]:
            command = [sys.executable, "-m", "rotulus", *words]
            done = subprocess.run(command, cwd=repo.path, env=environment, capture_output=True, check=True)
        facts = sorted((fact["text"], fact["state"], fact["valid_from"]) for fact in json.loads(done.stdout))
        return facts, (repo.path / "AGENTS.md").read_bytes()

    here = learned("here", {"TZ": "UTC"})
    assert b"FastAPI" in here[1] and learned("there", ASCII_ONLY | {"TZ": "Pacific/Kiritimati"}) == here
    made = ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR.ISO-8859-9"]
    if shutil.which("localedef") and not subprocess.run(made, capture_output=True, check=False).returncode:
        assert learned("turkish", {"LOCPATH": str(tmp_path), "LC_ALL": made[-1].name, "TZ": "America/Adak"}) == here


def test_a_manifest_on_one_line_is_quoted_by_its_entry():
    manifest = json.dumps({"dependencies": {f"package-{number}": "1.0" for number in range(300)}})
    assert file_versions.quote(manifest, "package-15") == '"package-15": "1.0"'
