"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))


@pytest.mark.usefixtures("quick_signatures")
def test_the_tutorial_and_the_python_examples_run(cli, tmp_path, monkeypatch):
    """In this process. .ci/run gives the same pages to a shell and to a notebook."""
    monkeypatch.chdir(tmp_path)
    said = ""
    for line in blocks("docs/tutorial.md", "sh").replace("\\\n", "").splitlines():
        if line.startswith("paperstruct "):
            result = cli(*shlex.split(line, comments=True)[1:])
            assert result.exit_code == 0, result.stderr
            said += result.stdout
        else:
            verb, old, new = line.split()
            assert verb == "mv"  # which PowerShell has too
            Path(old).rename(new)
    for text in ("support for H1", "support for H2", "stands apart", "Reproduced"):
        assert text in said
    exec(blocks("docs/api.md", "python"), {"__name__": "notebook"})


@pytest.mark.usefixtures("quick_signatures", "blank_figures")
def test_the_readme_alone_leads_to_a_likelihood_ratio(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "scans", tmp_path / "scans").parent)
    lines = re.findall(r"^\.venv/bin/paperstruct (.*)", blocks("README.md", "sh"), re.M)
    said = [cli(*line.split()).stdout for line in lines]
    assert re.match(r"Likelihood ratio .* support for H1", said[-1])
    assert Path("case.html").exists()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
