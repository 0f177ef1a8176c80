"""The manual's commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))


def test_the_tutorial_and_the_python_examples_run(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "text": True}
    run = subprocess.run(
        ["sh", "-ec", blocks("docs/tutorial.md", "sh")], capture_output=True, **options
    )
    assert run.returncode == 0, run.stderr
    for text in ("support for H1", "support for H2", "Group 2", "Reproduced"):
        assert text in run.stdout
    subprocess.run([sys.executable, "-c", blocks("docs/api.md", "python")], check=True, **options)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
