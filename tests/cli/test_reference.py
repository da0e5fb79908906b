import importlib.util
import re
import shutil
import subprocess
import sys

import pytest

from ..helpers import run
from ..prerequisites import ROOT, need


def test_the_reference_has_every_command_and_option(tmp_path, capsys):
    need(all(map(importlib.util.find_spec, ("myst_parser", "sphinxarg"))), "Sphinx, from the dev extra")
    shutil.copy(ROOT / "docs/cli.md", tmp_path / "index.md")
    build = "-q", "-W", "-b", "text", "-c", ROOT / "docs", tmp_path, tmp_path / "out"
    subprocess.run([sys.executable, "-m", "sphinx", *build], check=True)
    sections = re.split(r"(?m)^([\w-]+)\n[-~]+$", (tmp_path / "out/index.txt").read_text())
    page = dict(zip(sections[1::2], sections[2::2], strict=True))

    def help_of(*command):
        with pytest.raises(SystemExit):
            run(*command, "--help")
        return capsys.readouterr().out

    commands = re.findall(r"(?m)^    ([a-z][\w-]+)", help_of())
    assert {"classify", "samp"} <= set(commands)
    for command in commands:
        options = set(re.findall(r"(?m)(?:^  |, )(--[\w-]+)", help_of(command))) - {"--help"}
        assert [option for option in options if option not in page[command]] == [], command
