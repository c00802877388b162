"""`review` on a real terminal."""

import os
import select
import subprocess
import sys
import time

import pytest

termios = pytest.importorskip("termios")
pty = pytest.importorskip("pty")

KEYS = "[q]uit"


class Terminal:
    def __init__(self, folder):
        self.fd, child = pty.openpty()
        command = [sys.executable, "-m", "rotulus", "review"]
        variables = os.environ | {"TERM": "xterm"}
        self.process = subprocess.Popen(command, cwd=folder, env=variables, stdin=child, stdout=child, stderr=child)
        os.close(child)
        self._unread = ""

    def expect(self, text):
        """What was shown up to this text."""
        while text not in self._unread:
            assert select.select([self.fd], [], [], 60)[0], self._unread
            self._unread += os.read(self.fd, 4096).decode()
        shown, _, self._unread = self._unread.partition(text)
        return shown

    def press(self, key):
        """Keys that come before the program listens are thrown away, as they are for a person."""
        shown, deadline = self.expect(KEYS), time.monotonic() + 60
        while termios.tcgetattr(self.fd)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.01)
        self.type(key)
        return shown

    def type(self, text):
        os.write(self.fd, text.encode())


@pytest.fixture
def terminal(repo):
    opened = []
    yield lambda: opened.append(Terminal(repo.path)) or opened[-1]
    for one in opened:
        one.process.kill()
        one.process.wait()
        os.close(one.fd)


def test_a_key_decides_each_fact(cli, propose, terminal):
    texts = ["Alpha is accepted.", "Bravo has a typo.", "Charlie lies.", "Refunds are approved by Delta."]
    texts += ["Echo matters most.", "Foxtrot can wait.", "Golf is never reached."]
    for text in reversed(texts):
        propose(text)
    screen = terminal()
    assert "> I think Alpha is accepted." in screen.press("a")
    screen.press("e")
    screen.expect("go back): ")
    screen.type("\x15Bravo is spelled right.\r")
    screen.press("r")
    screen.press("m")
    assert "1. Refunds need approval." in screen.expect("go back): ")
    screen.type("nonsense\r")
    assert "There is no fact" in screen.press("m")
    screen.expect("go back): ")
    screen.type("1\r")
    screen.press("p")
    screen.press("s")
    screen.press("q")
    screen.expect("Decided 5; 2 still waiting.")
    assert screen.process.wait(30) == 0
    states = [cli.fact(word)["state"] for word in ("Alpha", "Bravo is spelled", "Charlie", "Delta", "Echo", "Foxtrot")]
    assert states == ["verified", "verified", "rejected", "superseded", "verified", "candidate"]
    assert cli.fact("Echo")["pinned"] and "Bravo is spelled right." in cli.block()


def test_a_dispute_is_asked_once_and_an_interruption_keeps_what_was_decided(cli, propose, transcript, terminal):
    transcript().human("Always indent templates with tabs.")
    transcript(on="2025-06-02").human("Never indent templates with tabs.")
    cli.run("crystallize")
    propose("Foxtrot can wait.")
    screen = terminal()
    shown = screen.press("a")
    assert "Always indent" in shown and "Never indent" in shown and "[b]oth hold" in shown
    assert "Foxtrot" in screen.press("\x03")
    screen.expect("Decided 1; 1 still waiting.")
    assert (screen.process.wait(30), cli.block().count("with tabs")) == (0, 1)


def test_a_key_turns_a_rule_into_a_guard(cli, propose, terminal):
    propose("Vendored code stays as it came.")
    propose("Never push to main.")
    screen = terminal()
    for _ in range(2):
        is_push = "> I think Never push" in screen.press("g")
        assert ("Proposed: command git push main" in screen.expect("back): ")) == is_push
        screen.type("\r" if is_push else "path vendor/\r")
    screen.expect("Decided 2; 0 still waiting.")
    assert {one["patterns"][0]["text"] for one in cli.json("guard", "list")} == {"git push main", "vendor/"}
