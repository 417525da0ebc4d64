"""The tutorial's commands and Python code print what the page shows."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from daemons import PATIENCE_SECONDS, PLAIN_BUILD
from manual import assert_prints_as_shown, code_blocks

PAGE = (Path(__file__).parents[2] / "docs/user/tutorial.md").read_text()


def test_the_tutorial_prints_what_it_shows(own_daemon, tmp_path):
    environment = os.environ | {
        "VKMILL_ADDRESS": str(own_daemon().dir),
        "PYTHONPATH": str(PLAIN_BUILD / "python"),
        "PATH": f"{PLAIN_BUILD / 'bin'}:{os.environ['PATH']}",
    }

    def output_of(line):
        return subprocess.check_output(
            line, shell=True, cwd=tmp_path, env=environment, text=True, timeout=PATIENCE_SECONDS
        )

    *before, clean_up = code_blocks(PAGE, "console")
    assert_prints_as_shown("".join(before), output_of)
    code = "".join(code_blocks(PAGE, "python"))
    shown = re.findall(r"^print\(.*\)\s+# (.*)", code, re.MULTILINE)
    assert len(shown) == 4
    assert output_of(shlex.join([sys.executable, "-c", code])).splitlines() == shown
    assert_prints_as_shown(clean_up, output_of)
