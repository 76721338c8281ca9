import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "two_environments"


def test_it_prints_what_its_readme_says():
    done = subprocess.run([sys.executable, EXAMPLE / "run.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"```text\n{done.stdout}```" in (EXAMPLE / "README.md").read_text()
