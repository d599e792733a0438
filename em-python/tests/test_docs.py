import doctest
from pathlib import Path

import pytest


def test_the_manual_shows_real_output(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(Path(__file__).parents[2])
    failed, attempted = doctest.testfile("docs/python.md", module_relative=False, encoding="utf-8")
    assert attempted and not failed
