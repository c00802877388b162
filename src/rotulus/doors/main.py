"""The `rotulus` program."""

import sys


def _restart_in_utf8() -> None:
    """Under an ASCII locale, Python cannot read "café". In UTF-8 mode it can, as words and as a file's name alike."""
    if sys.getfilesystemencoding() == "ascii" and not all(argument.isascii() for argument in sys.argv):
        import os

        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def main() -> None:
    # A hook runs for every prompt, and must not pay for the command line's imports or share its exit codes.
    if sys.argv[1:3] == ["hook", "run"] and not {"-h", "--help"} & set(sys.argv):
        from rotulus.doors.hooks.process import run as run_hook

        run_hook(sys.argv[3:])
    _restart_in_utf8()
    from rotulus.doors.cli.app import run

    run()
