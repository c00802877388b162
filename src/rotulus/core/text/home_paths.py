"""Finding and removing home folder paths, which reveal user names."""

import re

_NAME = r"""[^\s/\\"'`]+"""
_START = r"(?:(?<![\w.])|(?<=\\[nrt]))"  # in JSON, a line can end with a letter
_MOUNT = r"(?:(?:/mnt|/cygdrive)?/[a-z](?=/Users/)|/System/Volumes/Data|(?:/var|/usr|/export|/nfs|/mnt)(?=/home/))?"
HOME = re.compile(
    rf"{_START}(?:{_MOUNT}/(?:home|Users)/|[A-Za-z]:[\\/]+[Uu]sers[\\/]+){_NAME}"
    rf"|(?<!\\)(?i:\\++wsl(?:\$|\.localhost))\\+{_NAME}\\+home\\+{_NAME}"
    r"|(?<![\w./])/root(?=/)"
    r"|(?<=projects[/\\])(?:[A-Z]-)?-(?:Users|home)-[^\s/\\\"'`-]+"  # as agents name a project's folder
)


def without(text: str) -> str:
    return HOME.sub("~", text) if any(word in text for word in ("sers", "home", "/root/")) else text
