"""Run the ``sh`` and ``python`` blocks of a page of the manual, in order, in the current folder."""

import re
import shlex

from .helpers import run
from .prerequisites import ROOT


def run_examples(page):
    """Return how many ran. ``console`` blocks need a desktop, the network or the real catalogues, and are not run."""
    count, names = 0, {}
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S):
        if language == "python":
            exec(compile(text, page, "exec"), names)
            count += 1
            continue
        for line in text.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert (program, run(*arguments)) == ("massclass", 0), line
            count += 1
    return count
