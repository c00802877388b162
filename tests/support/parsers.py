"""Every parser that the project wrote, as a function of a text, with an ordinary text for it."""

import io
import json
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml
from support import samples

from rotulus.core.home import OBSERVE_FILE
from rotulus.core.io.text_files import to_text
from rotulus.core.settings.config import SETTINGS, Settings
from rotulus.core.text import dates, gist, names, screen, sentences, terms
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.documents import Format
from rotulus.core.values.errors import RotulusError
from rotulus.core.values.steps import Action, Call, Step, Voice
from rotulus.core.values.time import DAY
from rotulus.documents import chunking, foreign_exports
from rotulus.documents.formats import readers
from rotulus.documents.formats.sections import Options
from rotulus.facts import extract
from rotulus.facts.code import file_versions, paths, taskfiles
from rotulus.facts.code.checkout import Checkout
from rotulus.governance.observe import rules
from rotulus.interfaces.compat.supermemory.http import filters
from rotulus.people import extract as people
from rotulus.project.adopt import note_files
from rotulus.project.context import mentions
from rotulus.project.context.marked_file import MarkedFile
from rotulus.project.install import json5, jsonc, yaml_text
from rotulus.project.transcripts import discovery
from rotulus.wiki.formats import markdown, pkf
from rotulus.wiki.formats.sections import Sections

NOW = 20_000 * DAY


class Parser(NamedTuple):
    sample: str
    read: Callable  # takes a file's path
    refusals: tuple = (RotulusError,)  # what its callers turn into a message


def transcript(path):
    """Not through `finding.read`, which would turn a reader's crash into a message."""
    reasons = []
    found = [(reader, one) for reader in discovery.readers().values() for one in reader.detect(path)][:1]
    steps = (step for reader, one in found for step in reader.read(one, 0, reasons.append))
    return [(step.voice, step.text, step.call) for step in steps], reasons


def manifest(name, text):
    kind = paths.classify(name)
    signs = file_versions.FileVersions().read(name, kind, text).signs
    tasks = taskfiles.read_tasks(name, kind.format, text)
    for needle in sorted(sign.needle for sign in signs)[:3]:
        file_versions.quote(text, needle)
    return sorted({(sign.entity.name, sign.shipped) for sign in signs}), [
        (task.name, task.body.split()) for task in tasks
    ]


def document(format, path):
    text = readers.read(path.read_bytes(), format)
    return text.title, [piece.text for piece in chunking.pieces(text.text, format)]


def word_file(text):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", text.encode(errors="replace"))
    return readers.read_here(data.getvalue(), Format.DOCX, "", Options())


def page(text):
    fields, body = markdown.split(text)
    changed = Sections(body, is_pkf=False).appended("Rules", "More.")
    return dict(fields), markdown.foreign_fields(text), markdown.outline(body).addresses, changed


def settings_file(module, text):
    """What is put there can be read, and taken out again."""
    if isinstance(found := module.parse(text), dict):
        changed = module.put(text, ["rotulus", "on"], True)
        assert module.parse(changed)["rotulus"]["on"] is True
        assert module.parse(module.remove(changed, ["rotulus"])).keys() == found.keys()
    return found


def yaml_file(text):
    found = yaml_text.parse(text)
    if isinstance(found, dict) and isinstance(found.get("memory", {}), dict):
        yaml_text.remove(yaml_text.put(text, "memory", "provider", "rotulus"), "memory", "provider")
    return found


def config(path):
    settings = Settings(path.parent)
    found = [settings.get(name, "shop") for name in SETTINGS], settings.unknown()
    settings.set("sync.name", "Ana", "shop")
    return found


def context_file(path):
    file = MarkedFile(path)
    file.with_block("x")
    return list(mentions.in_lines(file.numbered(in_block=False)))


def said(voice, text):
    call = Call(Action.SHELL, "Bash", text[:10_000], failed=True) if voice is Voice.TOOL else None
    steps = [Step("1", "c", Voice.HUMAN, "Why does it fail?", NOW), screen.step(Step("2", "c", voice, text, NOW, call))]
    steps.append(Step("3", "c", Voice.TOOL, "", NOW, Call(Action.SHELL, "Bash", "pytest", failed=False)))
    return steps[1].text, [claim.text for claim in extract.claims(steps, Checkout(None))]


def chat(text):
    listener = people.Listener("user")
    heard = (
        Evidence(Source.TURN, "1", sentence, NOW, Voice.HUMAN) for sentence in people.own_words.split(text).sentences
    )
    return [claim.text for evidence in heard for claim in listener.hear(evidence)]


def query(text):
    words = terms.content_terms(text), names.mentions(text), gist.of(text)
    return words, dates.named(text, NOW, lambda: NOW), sentences.spans(text)


def of_text(read, *first):
    return lambda path: read(*first, to_text(path.read_bytes()))


PARSERS = {
    **{name: Parser(text, transcript) for name, text in samples.TRANSCRIPTS.items()},
    **{name: Parser(text, of_text(manifest, name), (ValueError,)) for name, text in samples.MANIFESTS.items()},
    "document.md": Parser(samples.MARKDOWN, partial(document, Format.MARKDOWN)),
    "document.html": Parser(samples.HTML, partial(document, Format.HTML)),
    "document.csv": Parser(samples.CSV, partial(document, Format.CSV)),
    "document.py": Parser(samples.MANIFESTS["noxfile.py"], partial(document, Format.CODE)),
    "conversation.txt": Parser(f"user: {samples.CHAT}\n[assistant] Hi.\n", partial(document, Format.CONVERSATION)),
    "word.xml": Parser(samples.WORD_XML, of_text(word_file)),
    "page.md": Parser(samples.MARKDOWN, of_text(page)),
    "page.pkf": Parser(samples.PKF, of_text(pkf.outline)),
    "notes.md": Parser(samples.MARKDOWN, lambda path: note_files.read(path, None)._replace(at=0)),
    "AGENTS.md": Parser(samples.MARKDOWN, context_file),
    "settings.json": Parser(samples.JSONC, of_text(settings_file, jsonc), (ValueError,)),
    "openclaw.json5": Parser(samples.JSON5, of_text(settings_file, json5), (ValueError,)),
    "hermes.yaml": Parser(samples.YAML, of_text(yaml_file), (ValueError, yaml.YAMLError, yaml_text.UnsupportedYaml)),
    "config.toml": Parser(samples.CONFIG, config),
    OBSERVE_FILE: Parser(samples.OBSERVE, lambda path: rules.load(path.parent)),
    "mem0.json": Parser(samples.MEM0, foreign_exports.read),
    "supermemory.jsonl": Parser(samples.SUPERMEMORY, foreign_exports.read),
    "filter.json": Parser(
        samples.FILTER,
        of_text(lambda text: filters.of_v3(json.loads(text))),
        (RotulusError, ValueError, RecursionError),
    ),
    **{f"{voice}.txt": Parser(samples.PROMPT, of_text(said, voice)) for voice in Voice if voice is not Voice.CODE},
    "chat.txt": Parser(samples.CHAT, of_text(chat)),
    "query.txt": Parser(samples.CHAT + samples.PROMPT, of_text(query)),
}


def parsed(name, data, folder):
    """What the parser makes of these bytes, or its refusal."""
    (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    try:
        return PARSERS[name].read(path)
    except PARSERS[name].refusals as refusal:
        return refusal
