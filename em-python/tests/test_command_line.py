"""The package and the `em` command, on the same tables. `em-python/check` builds the command."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import em_mixtures as em

EM = Path(__file__).parents[2] / "target" / "debug" / "em"

pytestmark = pytest.mark.filterwarnings("ignore::em_mixtures.FitNotice")


def run(folder: Path, words: str) -> str:
    done = subprocess.run([EM, *words.split()], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same(ours: Any, theirs: Any) -> None:
    """The same JSON, but for the rounding of numbers."""
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(ours, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-6, abs=1e-9) if isinstance(ours, float) else theirs)


@pytest.fixture
def table(people: pd.DataFrame, tmp_path: Path) -> pd.DataFrame:
    """The people with columns that can be read in more ways than one, also saved as `table.csv`."""
    rows = np.arange(600)
    table = people.assign(
        region=np.resize(["EU", "NA", "AS", "NA", "2", "10", " eu", "2.0", "?"], 600),
        sex=1 + (rows % 3 == 0),
        alive=1,
        group=np.where(rows % 10, -1, rows // 300),
        weight=rows % 4,
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    return table


@pytest.mark.parametrize(
    ("estimator", "columns", "roles", "options"),
    [
        (em.CategoricalMixture(2), "region,pet,tries,votes", {}, "-k 2 --family categorical"),
        (em.BernoulliMixture(2), "smokes,votes,sex,alive", {}, "-k 2 --family bernoulli"),
        (em.GaussianMixture(3), "height", {"labels": "group"}, "-k 3 --labels group"),
        (
            em.PoissonMixture(2, prior=True, weight_prior=30),
            "visits",
            {"sample_weight": "weight"},
            "-k 2 --family poisson --prior --weight-prior 30 --weights weight",
        ),
        (
            em.StudentTMixture(2, covariance_type="tied", df=5, noise=True, fixed="weights"),
            "height,visits",
            {},
            "-k 2 --family student-t --covariance tied --df 5 --noise --fix weights",
        ),
        (em.WeibullMixture(2, event="smokes"), "smokes,height", {}, "-k 2 --family weibull --event smokes"),
        (em.PoissonMixture(2, zero_inflated=True), "visits", {}, "-k 2 --family poisson --zero-inflated"),
        (
            em.MixedMixture(2, families={"hits": "binomial", "sex": "bernoulli"}, trials="tries"),
            "region,tries,hits,sex,height",
            {},
            "-k 2 --column-family hits=binomial,sex=bernoulli,region=categorical --trials tries",
        ),
    ],
)
def test_both_write_one_model_file(
    table: pd.DataFrame, tmp_path: Path, estimator: em.Mixture, columns: str, roles: Any, options: str
) -> None:
    run(tmp_path, f"fit table.csv --columns {columns} {options} -o theirs.json")
    estimator.set_params(random_state=0).fit(
        table[columns.split(",")], **{role: table[name] for role, name in roles.items()}
    )
    estimator.save(tmp_path / "ours.json")
    assert_same(*(json.loads((tmp_path / name).read_text()) for name in ("ours.json", "theirs.json")))


def test_a_missing_mark_is_no_level_and_gets_a_notice(table: pd.DataFrame) -> None:
    with pytest.warns(em.FitNotice, match="column 'region', these count as missing: 'NA', '[?]'"):
        assert em.CategoricalMixture().fit(table[["region"]]).categories_ == {
            "region": ["2", "10", "AS", "EU"]
        }


def test_both_fix_one_component(table: pd.DataFrame, tmp_path: Path) -> None:
    start = {"means_init": [[140], [180]], "precisions_init": [[[0.1]], [[0.1]]], "weights_init": [0.5, 0.5]}
    em.GaussianMixture(2, max_iter=0, **start).fit(table[["height"]]).save(tmp_path / "start.json")
    theirs = json.loads(run(tmp_path, "fit table.csv --start start.json --fix mean=1 --json"))["model"]
    ours = em.GaussianMixture(2, fixed={"mean": 1}, **start).fit(table[["height"]])
    assert_allclose(ours.means_, [own["mean"] for own in theirs["components"]])
    assert ours.means_[1, 0] == 180 != ours.means_[0, 0] + 40


def test_both_give_one_ratio_test(table: pd.DataFrame, tmp_path: Path) -> None:
    report = run(tmp_path, "fit table.csv -k 1 --family poisson --columns visits --ratio-test 9 --json")
    ours = em.PoissonMixture(random_state=0).likelihood_ratio_test(table[["visits"]], 9)
    assert_same(ours, json.loads(report)["ratio_tests"][0])
    assert ours["p_value"] == 0.1


def test_both_match_the_levels_of_a_typed_file(tmp_path: Path) -> None:
    file = {
        "format": 1,
        "family": "categorical",
        "columns": ["size", "sold"],
        "levels": {"size": ["1", "Big"], "sold": ["FALSE", "TRUE"]},
        "weights": [1],
        "components": [{"p": [[0.25, 0.75], [0.9, 0.1]]}],
    }
    (tmp_path / "model.json").write_text(json.dumps(file))
    rows = pd.DataFrame({"sold": [True, False, False, True], "size": [1.0, " big", pd.NA, "1"]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run(tmp_path, "predict model.json rows.csv -o theirs.csv")
    fit = em.load(tmp_path / "model.json")
    for densities in fit.score_samples(rows), pd.read_csv(tmp_path / "theirs.csv").log_density:
        assert_allclose(np.exp(densities), [0.025, 0.675, 0.9, 0.025])
    with pytest.raises(ValueError, match="column 'size': 'huge' is not one of"):
        fit.predict([["huge", True]])
    assert_allclose(np.exp(fit.set_params(handle_unknown="missing").score_samples([["huge", True]])), 0.1)
