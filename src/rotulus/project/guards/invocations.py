"""One program's call in one spelling, so that a pattern and a command can be compared."""

import os

# Other spellings of an option, by program or by git's subcommand.
_SAME_OPTIONS = {
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "git push": {"-f": "--force", "-d": "--delete", "-n": "--dry-run", "--branches": "--all"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all", "-f": "--force"},
    "git clean": {"-f": "--force"},
    "git checkout": {"-f": "--force"},
    "npm": {"-g": "--global"},
    "docker": {"-v": "--volumes"},
}
_SAME_SUBCOMMANDS = {("npm", "i"): "install", ("npm", "add"): "install", ("pnpm", "i"): "install"}
# Options whose value is the next word, and is not what the command acts on.
_TAKE_A_VALUE = {
    "git": ("-C", "-c", "--git-dir", "--work-tree", "--namespace"),
    "git commit": ("-m", "--message", "-F", "--file", "--author"),
    "git push": ("-o", "--push-option", "--receive-pack"),
}
# These have long options with one dash, which are not several short ones.
_ONE_DASH = ("find", "terraform", "tofu", "go", "java")


class Invocation:
    def __init__(self, words: list[str], *, through_runner: bool = False) -> None:
        self.program = program_name(words[0])
        self.through_runner = through_runner  # such as `uv run` or `npx`
        self.options: set[str] = set()
        self.operands: list[str] = []  # subcommands, and what it acts on
        self.first_operands = 1  # how many of them could be the subcommand, since an option's value comes before it
        self.folder_change = ""  # of `git -C`
        self.to_every_branch = False
        self._read(words[1:])
        if self.operands:
            self.operands[0] = _SAME_SUBCOMMANDS.get((self.program, self.operands[0]), self.operands[0])
        same = _SAME_OPTIONS.get(self.name, {})
        self.options = {same.get(option, option) for option in self.options}

    @property
    def name(self) -> str:
        return f"git {self.operands[0]}" if self.program == "git" and self.operands else self.program

    def _read(self, words: list[str]) -> None:
        option, has_options = "", True  # the option just before this word
        for word in words:
            if option in _TAKE_A_VALUE.get(self.name, ()):
                if option == "-C":
                    self.folder_change = os.path.join(self.folder_change, word)
                option = ""
            elif has_options and word == "--":
                option, has_options = "", False
            elif has_options and word.startswith("-") and len(word) > 1:
                option = self._add_option(word)
            else:
                if option and self.program != "git" and self.first_operands == len(self.operands) + 1:
                    self.first_operands += 1
                self.operands.append(word)
                option = ""

    def _add_option(self, word: str) -> str:
        """Gives the option, if the next word could be its value."""
        name, equals, value = word.partition("=")
        if word.startswith("--") or self.program in _ONE_DASH:
            self.options.add(name)
            if equals and self.program != "git":  # as if it were written with a space
                self.first_operands += self.first_operands == len(self.operands) + 1
                self.operands.append(value)
            return "" if equals else name
        for place, letter in enumerate(word[1:], 2):
            self.options.add(f"-{letter}")
            if f"-{letter}" in _TAKE_A_VALUE.get(self.name, ()) and place < len(word):
                return ""
        return f"-{word[-1]}"

    def name_branches(self, current: str) -> None:
        """Make a push's operands its remote and the branches that it changes, and add its branch to a commit's."""
        if self.name == "git commit":
            self.operands.append(current)
        if self.name != "git push":
            return
        remote, *refspecs = self.operands[1:] or ["origin"]
        self.to_every_branch = bool(self.options & {"--all", "--mirror"})
        if any(refspec.startswith("+") for refspec in refspecs) or "--force-with-lease" in self.options:
            self.options.add("--force")
        if any(refspec.startswith(":") for refspec in refspecs):
            self.options.add("--delete")
        if not refspecs and "--tags" not in self.options:
            refspecs = ["HEAD"]
        targets = [refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for refspec in refspecs]
        branches = [current if target in ("HEAD", "@") or "$" in target else target for target in targets]
        self.operands = ["push", remote, *branches]


def program_name(word: str) -> str:
    """Without its folder, its extension on Windows, a package's version, or Python's."""
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd").partition("@")[0]
    unversioned = name.rstrip("0123456789.")
    return unversioned if unversioned in ("python", "pip") else name
