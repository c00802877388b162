"""The `rotulus` program."""


def main() -> None:
    from rotulus.doors.cli.app import run

    run()
