import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="Windows passes arguments as text")
def test_words_and_file_names_are_read_under_an_ascii_locale(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "ROTULUS_HOME": str(tmp_path / "home")}
    (tmp_path / "menú.txt").write_text("The café opens at nine.", encoding="utf-8")

    def rotulus(*arguments):
        command = [sys.executable, "-m", "rotulus", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | ascii_only, capture_output=True, check=True)
        return done.stdout.decode()

    rotulus("document", "add", "menú.txt")
    assert "The café opens at nine." in rotulus("search", "café")
