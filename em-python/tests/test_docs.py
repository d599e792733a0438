import doctest
import json
import shutil
from pathlib import Path

import pytest
from conftest import DATA

ROOT = Path(__file__).parents[2]


def follow(page: str) -> None:
    failed, attempted = doctest.testfile(f"{ROOT}/docs/{page}.md", module_relative=False, encoding="utf-8")
    assert attempted and not failed


@pytest.mark.parametrize("page", ["python", "regression"])
def test_the_manual_shows_real_output(page: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    follow(page)


@pytest.mark.filterwarnings("ignore::em_mixtures.FitNotice")
@pytest.mark.parametrize("page", ["latent-classes", "classes"])
def test_the_analyses_run_beside_their_data(
    page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(shutil.copytree(DATA, tmp_path / "data"))
    follow(page)


@pytest.mark.filterwarnings("ignore::em_mixtures.FitNotice")
def test_the_cells_of_the_notebook_end_in_figures(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT / "docs")
    cells = json.loads(Path("figures.ipynb").read_text(encoding="utf-8"))["cells"]
    sources, names = [cell["source"] for cell in cells if cell["cell_type"] == "code"], {}
    assert sources
    for *steps, last in sources:
        exec("".join(steps), names)
        assert eval(last, names)._repr_svg_().startswith("<svg")
