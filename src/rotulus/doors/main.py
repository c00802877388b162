"""The `rotulus` program."""

import sys


def main() -> None:
    # A hook runs for every prompt, and must not pay for the command line's imports or share its exit codes.
    if sys.argv[1:3] == ["hook", "run"] and not {"-h", "--help"} & set(sys.argv):
        from rotulus.doors.hooks.process import run as run_hook

        run_hook(sys.argv[3:])
    from rotulus.doors.cli.app import run

    run()
