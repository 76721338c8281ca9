"""Runs each page's Python samples, in order, as one program in an empty folder."""

import re
import subprocess
import sys
import textwrap
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])
SAMPLE = re.compile(
    r"(<!-- not run: .*? -->\s*)?^ *```python\n(.*?)^ *```", re.DOTALL | re.MULTILINE
)
RUNNER = """
import ast, asyncio, inspect, sys
namespace = {"__name__": "__main__"}
for number, sample in enumerate(sys.stdin.read().split("\\0"), 1):
    code = compile(sample, f"sample {number}", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(pending := eval(code, namespace)):
        asyncio.run(pending)
"""


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in p.read_text()], ids=name)
def test_the_samples_run(page, tmp_path):
    samples = [(skip, textwrap.dedent(code)) for skip, code in SAMPLE.findall(page.read_text())]
    assert len(samples) == page.read_text().count("```python")
    for _, code in samples:
        compile(code, name(page), "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT)
    run = subprocess.run(
        [sys.executable, "-c", RUNNER],
        input="\0".join(code for skip, code in samples if not skip),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken, count = [], 0
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
            count += 1
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name(page)}: {link}")
    assert count
    assert broken == []
