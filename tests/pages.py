"""Follow a page of the manual as its reader would, in the current folder.

A block fenced as `sh` is run, and one fenced with `title="NAME"` is saved as that file. Blocks that
need a network, a server or a cluster are only shown. A command must exit with 0, unless its line
ends in `# exits 1` or the like.
"""

import re
import shlex
import subprocess
from pathlib import Path

import pgsgate

DOCS = Path(__file__).resolve().parents[1] / "docs"

_BLOCK = re.compile(r"^```(.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """Each fenced block's opening line and text."""
    return _BLOCK.findall((DOCS / page).read_text(encoding="utf-8"))


def command_lines(text):
    return text.replace("\\\n", " ").splitlines()


def follow(page, run, *, python=False):
    """Returns each command and what it printed. `run` is the fixture."""
    printed = {}
    for opening, text in blocks(page):
        if title := re.search(r'title="(.+)"', opening):
            Path(title[1]).write_text(text, encoding="utf-8")
        elif opening == "sh":
            for line in command_lines(text):
                if words := shlex.split(line, comments=True):
                    printed[shlex.join(words)] = _run(line, words, run)
        elif opening == "python" and python and "SLURM" not in text:
            exec(text, {"pgsgate": pgsgate})
    assert printed, f"{page} has no commands"
    return printed


def _run(line, words, run):
    if words[0] == "pgsgate":
        done = run(*(Path(w).expanduser() if w.startswith("~/") else w for w in words[1:]))
        code, out, err = done.exit_code, done.stdout, done.stderr
    else:
        done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
        code, out, err = done.returncode, done.stdout, done.stderr
    expected = re.search(r"# exits (\d+)$", line)
    assert code == (int(expected[1]) if expected else 0), f"{line}\n{out}{err}"
    return out
