"""The `rotulus` program."""

import sys


def _restart_in_utf8() -> None:
    """Under an ASCII locale, Python cannot read "café". In UTF-8 mode it can, as words and as a file's name alike."""
    if sys.getfilesystemencoding() == "ascii":
        import os

        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _decode_arguments() -> None:
    """Decode the words from a terminal that is not in UTF-8. A file's name must stay as it is, to be opened."""
    import os

    from rotulus.core.io.text_files import printable_name

    sys.argv[1:] = [
        word if printable_name(word) == word or os.path.exists(word) else printable_name(word) for word in sys.argv[1:]
    ]


def main() -> None:
    _restart_in_utf8()
    # A hook runs for every prompt, and must not pay for the command line's imports or share its exit codes.
    if sys.argv[1:3] == ["hook", "run"] and not {"-h", "--help"} & set(sys.argv):
        from rotulus.interfaces.hooks.process import run as run_hook

        run_hook(sys.argv[3:])
    _decode_arguments()
    from rotulus.interfaces.cli.app import run

    run()
