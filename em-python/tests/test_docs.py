import doctest
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["python", "regression"])
def test_the_manual_shows_real_output(page: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(Path(__file__).parents[2])
    failed, attempted = doctest.testfile(f"docs/{page}.md", module_relative=False, encoding="utf-8")
    assert attempted and not failed
