"""Grades a memory provider against SPEC.md, alone and through each framework.

The pytest class is in `memvow_conformance.testing`, so that this package needs no pytest.
"""

from ._report import Report, Result
from ._run import run
from ._target import BadTarget

__all__ = ["BadTarget", "Report", "Result", "run"]
