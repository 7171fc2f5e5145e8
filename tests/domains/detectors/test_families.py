from functools import partial

import numpy as np
import pytest
from fraud import config as fraud_config
from loads import config
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score

import crucible
from crucible.core import extras
from crucible.domains.detectors.target.networks import Network
from crucible.domains.detectors.target.training import fit

FAMILIES = ["gmm", "autoencoder", "dagmm"]
PLANE = np.random.default_rng(9).normal(size=(2, 8))


@pytest.fixture(params=["gmm", "autoencoder", pytest.param("dagmm", marks=pytest.mark.slow)])
def family(request):
    if request.param == "dagmm":
        pytest.importorskip("torch")
    return request.param


def on_a_plane(count, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 2)) @ PLANE + rng.normal(0, 0.05, (count, 8))


def test_each_family_scores_rows_off_the_pattern_higher_also_after_storing(family):
    network = Network.model_validate_json(fit(family, on_a_plane(2000, 0), 0).model_dump_json())
    normal = on_a_plane(200, 1)
    scrambled = np.random.default_rng(2).permuted(normal, axis=0)
    assert roc_auc_score([0] * 200 + [1] * 200, network.score(np.vstack([normal, scrambled]))) > 0.9


@pytest.mark.slow
def test_dagmms_energy_agrees_with_the_papers_equations_worked_by_scipy():
    torch = pytest.importorskip("torch")
    from crucible.domains.detectors.target.dagmm import train_dagmm

    rows = on_a_plane(300, 0)
    model = train_dagmm(rows, 0)
    network = Network(family="dagmm", centre=[0] * 8, spread=[1] * 8, **model.parts())
    code = model.encoder(torch.tensor(rows))
    rebuilt, norm = model.decoder(code).numpy(), np.linalg.norm
    errors = [
        [norm(x - y) / norm(x), x @ y / norm(x) / norm(y)]
        for x, y in zip(rows, rebuilt, strict=True)
    ]
    latent, density = np.hstack([code.numpy(), errors]), 0
    for gamma in model.estimator(torch.tensor(latent)).softmax(1).numpy().T:
        spread = np.cov(latent.T, aweights=gamma, bias=True) + 1e-3 * np.eye(latent.shape[1])
        density += gamma.mean() * multivariate_normal(np.average(latent, 0, gamma), spread).pdf(
            latent
        )
    assert network.score(rows) == pytest.approx(-np.log(density), abs=1e-5)


def with_outlying_frauds(frame):
    """These families see no labels, so they can find only frauds that are outliers."""
    unusual = ["km_from_home", "purchases_last_hour"]
    frame.loc[frame.is_fraud == 1, unusual] += [50, 3]
    return frame


@pytest.mark.parametrize("domain", [config, partial(fraud_config, change=with_outlying_frauds)])
@pytest.mark.slow
def test_each_family_is_a_target_and_a_second_opinion(domain, family):
    second = FAMILIES[FAMILIES.index(family) - 1]
    if second == "dagmm":
        pytest.importorskip("torch")
    fields = domain({"family": family, "false_positive_rate": 0.05}, second_family=second)
    [played] = crucible.run(fields, seed=1, workers=1).rounds
    assert played.metrics["clean_recall"].low > played.metrics["false_positive_rate"].value
    assert played.oracles["differential"]["recall_white_box"].k > 0


def test_dagmm_names_its_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(crucible.CrucibleError, match=r"crucible-integrity\[torch\]"):
        crucible.run(config({"family": "dagmm"}))
