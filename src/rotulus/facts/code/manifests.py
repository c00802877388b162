"""The manifests of every ecosystem but Python's. Only direct dependencies count."""

import re

from rotulus.core.text import structured
from rotulus.facts.code import signs
from rotulus.facts.code.parsed import json_table, strings, table
from rotulus.facts.code.signs import FileSigns, Sign, Strength

_LOCAL = ("workspace:", "link:", "file:", "portal:")
_SETTINGS_KEYS = {"jest": "Jest", "eslintConfig": "ESLint", "prettier": "Prettier", "ava": "AVA", "mocha": "Mocha"}
# Applications are made of these, yet list them among the development dependencies, since they are compiled away.
_COMPILED_IN = frozenset({"svelte", "@sveltejs/kit", "nuxt", "astro", "tailwindcss", "electron", "ember-source"})
_DRIVER_FEATURES = {"postgres": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}
_XML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)


def package_json(text: str, path: str) -> FileSigns:
    document = json_table(text)
    found = signs.tool("npm", Strength.DEFAULT)
    for section in ("dependencies", "peerDependencies", "optionalDependencies", "devDependencies"):
        names = [name for name, version in table(document, section).items() if not str(version).startswith(_LOCAL)]
        optional = table(document, "peerDependenciesMeta") if section == "peerDependencies" else {}
        for name in names:
            compiled_in = name in _COMPILED_IN and bool(document.get("private"))
            shipped = compiled_in or (section != "devDependencies" and name not in optional)
            found += signs.packages("js", [name], shipped=shipped)
    manager = document.get("packageManager") or table(document, "devEngines", "packageManager").get("name")
    if isinstance(manager, str):
        found += signs.tool(manager.partition("@")[0], Strength.PINNED, "packageManager")
    for key, name in _SETTINGS_KEYS.items():
        if key in document:
            found += signs.tool(name, Strength.CONFIGURED, f'"{key}"')
    scripted = signs.commands("\n".join(strings(document.get("scripts"))), Strength.SCRIPTED)
    found += (sign for sign in scripted if "package manager" not in sign.entity.roles)
    return FileSigns(frozenset(found), str(document.get("name", "")))


def deno(text: str, path: str) -> FileSigns:
    document = json_table(text)
    imported = (re.match(r"(?:npm|jsr):/?(@?[^@]+)", target) for target in strings(document.get("imports")))
    found = signs.packages("js", [name[1] for name in imported if name]) + signs.tool("Deno", Strength.CONFIGURED)
    return FileSigns(frozenset(found), str(document.get("name", "")))


def go_mod(text: str, path: str) -> FileSigns:
    found = signs.tool("Go modules", Strength.PINNED, "module ")
    directive = module = ""
    for line in text.split("\n"):
        words = line.partition("//")[0].replace('"', "").split()
        if words[-1:] in (["("], [")"]):
            directive = words[0]
        elif words:
            verb, *rest = [directive, *words] if directive.isalpha() else words
            if verb == "module" and rest:
                module = rest[0]
            elif verb == "require" and "// indirect" not in line:
                found += signs.packages("go", rest[:1])
            elif verb == "tool" and rest:
                found += signs.packages("go", [rest[0].partition("/cmd/")[0]], shipped=False)
    return FileSigns(frozenset(found), module)


def go_legacy(text: str, path: str) -> FileSigns:
    """Gopkg.toml and glide.yaml."""
    names = re.findall(
        r'(?:\[\[constraint\]\]\s+(?:branch.{0,200}\s++)?name = "|- package: )([\w./-]+)', _without_comments(text)
    )
    return FileSigns(frozenset(signs.packages("go", names)))


def _without_comments(text: str) -> str:
    return re.sub(r"#.*", "", text)


def cargo(text: str, path: str) -> FileSigns:
    document = structured.toml(text)
    found = signs.tool("Cargo", Strength.DECLARED)
    workspace = table(document, "workspace")  # it only sets versions: the members say what they ship
    owners = [document, workspace, *map(table, table(document, "target").values())]
    for owner in owners:
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, detail in table(owner, section).items():
                found += _crate(name, table(detail), shipped=section == "dependencies" and owner is not workspace)
        if table(owner, "lints", "clippy"):
            found += signs.tool("Clippy", Strength.CONFIGURED, "clippy")
    return FileSigns(frozenset(found), str(table(document, "package").get("name", "")))


def _crate(name: str, detail: dict[str, object], *, shipped: bool) -> list[Sign]:
    if "path" in detail:
        return []
    found = signs.packages("rs", [str(detail.get("package", name))], shipped=shipped)
    if name in ("sqlx", "diesel", "sea-orm"):
        for feature in strings(detail.get("features")):
            found += signs.tool(_DRIVER_FEATURES.get(feature.removeprefix("sqlx-"), ""), Strength.DECLARED, feature)
    return found


def maven(text: str, path: str) -> FileSigns:
    text = re.sub(r"<(exclusions|dependencyManagement)>.*?(?:</\1>|\Z)", "", _XML_COMMENT.sub("", text), flags=re.S)
    found: list[Sign] = []
    for element, body in re.findall(
        r"<(dependency|plugin|parent)>(?=(.*?)(?:</?(?:dependenc|plugin|parent)|\Z))", text, re.S
    ):
        group, artifact = (re.search(f"<{tag}>\\s*+([^<\\s]*+)\\s*+<", body) for tag in ("groupId", "artifactId"))
        if artifact:
            name = f"{group[1] if group else 'org.apache.maven.plugins'}:{artifact[1]}"
            listed = signs.packages("jvm", [name], shipped=element != "plugin" and "<scope>test" not in body)
            found += (s._replace(needle=artifact[1]) for s in listed if element == "dependency" or s.entity.roles)
    return FileSigns(frozenset(found))


def gradle(text: str, path: str) -> FileSigns:
    found: list[Sign] = []
    for line in text.split("\n"):
        if line.lstrip().startswith(("//", "#", "*", "exclude")):
            continue
        shipped = not re.match(r"\s*(test|androidTest|classpath|checkstyle|errorprone)", line)
        names = re.findall(r"""['"]([a-z][\w.-]*[\w]:[a-zA-Z][\w.-]*)(?::[^'"]*)?['"]""", line)
        split = re.search(r"""group\s*[:=]\s*['"]([^'"]+)['"],\s*name\s*[:=]\s*['"]([^'"]+)['"]""", line)
        found += signs.packages("jvm", names, shipped=shipped)
        if split:
            listed = signs.packages("jvm", [f"{split[1]}:{split[2]}"], shipped=shipped)
            found += (sign._replace(needle=split[2]) for sign in listed)
        plugins = re.findall(r"""\b(?:id|plugin:)[\s(=]*['"]([\w.-]+)['"]""", line)
        plugins += re.findall(r"^\s+(checkstyle|pmd|jacoco)$", line)
        found += (sign for sign in signs.packages("jvm", plugins) if sign.entity.roles)
        if "useJUnitPlatform" in line:
            found += signs.tool("JUnit", Strength.CONFIGURED, "useJUnitPlatform")
    return FileSigns(frozenset(found))


def ant(text: str, path: str) -> FileSigns:
    """Other tools' files are called build.xml too."""
    return FileSigns(frozenset(signs.tool("Ant", Strength.DECLARED, "<javac") if "<javac" in text else ()))


def gemfile(text: str, path: str) -> FileSigns:
    """A Gemfile or a gemspec."""
    found: list[Sign] = []
    group_indent: int | None = None
    # A library's Gemfile holds what its tests need; what it ships is in its gemspec.
    tries_a_gem = path.endswith("Gemfile") and ("gemspec" in text or uses_gem_above(text))
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip())
        if re.match(r"\s*group\b(?!.*:(production|default))", line):
            group_indent = indent
        elif line.strip() == "end" and indent == group_indent:
            group_indent = None
        elif gem := re.match(r"""\s*(?:gem|\w+\.add_\w*dependency)[\s(]+(?:['"]|%q<)([\w.-]+)""", line):
            for_tests = "development" in line or "group" in line or tries_a_gem
            if not re.search(r"\bpath(:| *=>)", line):
                found += signs.packages("rb", [gem[1]], shipped=group_indent is None and not for_tests)
    name = path.rpartition("/")[2]
    return FileSigns(frozenset(found), name.removesuffix(".gemspec") if name != "Gemfile" else "")


def uses_gem_above(text: str) -> bool:
    """Whether a Gemfile is that of an application made to try out the gem in whose folder it lies."""
    return bool(re.search(r"""(?m)^[ \t]*gem\b.*\bpath(?::| *=>) *['"]\.\.(?:/\.\.)*/?['"]""", text))


def composer(text: str, path: str) -> FileSigns:
    document = json_table(text)
    found = signs.packages("php", table(document, "require"))
    found += signs.packages("php", table(document, "require-dev"), shipped=False)
    found += signs.commands("\n".join(strings(document.get("scripts"))), Strength.SCRIPTED)
    return FileSigns(frozenset(found), str(document.get("name", "")))


def msbuild(text: str, path: str) -> FileSigns:
    text = _XML_COMMENT.sub("", text)
    names = re.findall(r'<(?:(?:Global)?Package|Framework)Reference\s[^<>]*?Include\s*=\s*["\']([^"\']+)', text)
    package = path.rpartition("/")[2].rpartition(".")[0] if path.endswith("proj") else ""
    names += re.findall(r'<package id="([^"]+)"', text) + re.findall(r'Sdk="(Microsoft\.NET\.Sdk\.Web)"', text)
    return FileSigns(frozenset(signs.packages("net", names, shipped="test" not in path.lower())), package)


def mix(text: str, path: str) -> FileSigns:
    found: list[Sign] = []
    for name, rest in re.findall(r'\{\s*:(\w+),\s*((?:"[~>=<\d]|git(?:hub)?:)[^{}]*)', _without_comments(text)):
        found += signs.packages("ex", [name], shipped=not re.search(r"only:|optional: true", rest))
    app = re.search(r"\bapp: :(\w+)", text)
    return FileSigns(frozenset(found), app[1] if app else "")


def swift_package(text: str, path: str) -> FileSigns:
    code = re.sub(r"(?m)^[ \t]*//.*", "", text)
    addresses = re.findall(r'\.package\(\s*(?:name: *"[^"]*",\s*)?url: *"([^"]+)"', code)
    names = (address.rstrip("/").rpartition("/")[2].removesuffix(".git") for address in addresses)
    return FileSigns(frozenset(signs.packages("swift", names)))


def pubspec(text: str, path: str) -> FileSigns:
    found: list[Sign] = []
    for section, body in re.findall(r"(?m)^((?:dev_)?dependencies):.*\n((?:[ \t].*\n?|\n)*)", _without_comments(text)):
        entries = re.findall(r"(?m)^( +)(\w+):", body)
        names = (name for indent, name in entries if indent == entries[0][0])
        found += signs.packages("dart", names, shipped=section == "dependencies")
    package = re.search(r"(?m)^name: *(\w+)", text)
    return FileSigns(frozenset(found), package[1] if package else "")


def prisma(text: str, path: str) -> FileSigns:
    source = re.search(r'datasource\s+\w+\s*\{[^{}]*?provider\s*=\s*"(\w+)"', text)
    return FileSigns(frozenset(signs.tool(source[1], Strength.DECLARED, f'"{source[1]}"') if source else ()))
