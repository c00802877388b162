"""Splitting a command line into the simple commands that it runs, as a POSIX shell would. Nothing is run.

Quoted text and here-documents are data, except for the command substitutions that the shell would run in them.
"""

_BLANKS = " \t\r"
_SEPARATORS = ";&|\n()"
_NESTING_MAX = 20
UNKNOWN = "$?"  # stands for the output of a command substitution


class SimpleCommand:
    def __init__(self) -> None:
        self.words: list[str] = []  # without their quotes
        self.written: list[str] = []  # the files of its redirections
        self.read: list[str] = []
        self.input = ""  # a here-document or here-string


def split(line: str) -> list[SimpleCommand]:
    """In the order in which they run. A line that is not well formed gives what can be made out."""
    parser = _Parser(line, [], 0)
    parser.commands("")
    return [command for command in parser.found if command.words or command.written]


class _Parser:
    def __init__(self, text: str, found: list[SimpleCommand], depth: int) -> None:
        self.text, self.at, self.found, self.depth = text, 0, found, depth
        self._documents: list[tuple[SimpleCommand, str, bool]] = []  # here-documents that start on the next line

    def commands(self, closer: str) -> None:
        """Read to the end of the text, or past the parenthesis that closes a substitution."""
        command, open_groups = SimpleCommand(), 0
        while self.at < len(self.text):
            letter = self.text[self.at]
            if letter in _BLANKS:
                self.at += 1
            elif self.text.startswith("\\\n", self.at):
                self.at += 2
            elif letter == "#":
                self.at = self._find("\n")
            elif letter in "<>" or self.text.startswith(("&>", "1>", "2>"), self.at):
                self._redirection(command)
            elif letter in _SEPARATORS:
                self.at += 1
                if letter == closer and not open_groups:
                    break
                open_groups += (letter == "(") - (letter == ")")
                self.found.append(command)
                command = SimpleCommand()
                if letter == "\n":
                    self._read_documents()
            else:
                command.words.append(self._word())
        self.found.append(command)

    def _redirection(self, command: SimpleCommand) -> None:
        start = self.at
        self.at += 1
        while self.text[self.at : self.at + 1] in ("<", ">", "&", "|") or self.text[start : self.at + 1] == "<<-":
            self.at += 1
        operator = self.text[start : self.at]
        while self.text[self.at : self.at + 1] in (" ", "\t"):
            self.at += 1
        start = self.at
        target = self._word()
        if operator == "<<<":
            command.input = target
        elif operator.startswith("<<"):
            self._documents.append((command, target, target == self.text[start : self.at]))
        elif target and not (operator.endswith("&") and target in ("1", "2", "-")):
            (command.written if ">" in operator else command.read).append(target)

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for command, delimiter, is_expanded in documents:
            lines = []
            while self.at < len(self.text):
                end = self._find("\n")
                line, self.at = self.text[self.at : end], end + 1
                if line.strip() == delimiter:
                    break
                lines.append(line)
            command.input = "\n".join(lines)
            if is_expanded:
                _Parser(command.input, self.found, self.depth + 1)._double_quoted("")

    def _word(self) -> str:
        parts = []
        while self.at < len(self.text) and self.text[self.at] not in _BLANKS + _SEPARATORS + "<>":
            letter = self.text[self.at]
            if letter == "'":
                self.at += 1
                end = self._find("'")
                parts.append(self.text[self.at : end])
                self.at = end + 1
            elif letter == '"':
                self.at += 1
                parts.append(self._double_quoted('"'))
            else:
                parts.append(self._piece())
        return "".join(parts)

    def _double_quoted(self, closer: str) -> str:
        parts = []
        while self.at < len(self.text) and self.text[self.at] != closer:
            parts.append(self._piece())
        self.at += 1
        return "".join(parts)

    def _piece(self) -> str:
        """One character, escape or substitution. A backslash before a letter stays, as in a path on Windows."""
        letter, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
        self.at += 1
        if letter == "\\" and not following.isalnum() and following != ".":
            self.at += 1
            return following.strip("\n")
        if self.depth >= _NESTING_MAX:
            return letter
        if letter == "$" and following == "(":
            self.at += 1
            self.depth += 1
            self.commands(")")
            self.depth -= 1
            return UNKNOWN
        if letter == "`":
            end = self._find("`")
            _Parser(self.text[self.at : end], self.found, self.depth + 1).commands("")
            self.at = end + 1
            return UNKNOWN
        return letter

    def _find(self, letter: str) -> int:
        found = self.text.find(letter, self.at)
        return len(self.text) if found < 0 else found
