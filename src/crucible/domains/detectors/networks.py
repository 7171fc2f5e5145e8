"""The unsupervised families, as plain numbers: safe to store, share and score without a sandbox."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController, threadpool_limits

from crucible.core.extras import require_extra
from crucible.core.records import Record

Matrix = NDArray[np.float64]
Family = Literal["gmm", "autoencoder", "dagmm"]
Specialist = Literal["scan", "classifier"]
Vector = tuple[float, ...]

COMPONENTS, MOST_ROWS, STEPS = 4, 20_000, 2500
# Without it a component collapses onto a constant column, and any change there scores infinity.
VARIANCE_FLOOR = 1e-3
_CLIP, _BATCH = 1e6, 200


class Layer(Record):
    weights: tuple[Vector, ...]
    bias: Vector


class Component(Record):
    weight: float
    mean: Vector
    covariance: tuple[Vector, ...]

    def log_density(self, rows: Matrix) -> Matrix:
        root = np.linalg.cholesky(np.array(self.covariance))
        whitened = (rows - self.mean) @ np.linalg.inv(root).T
        distance = np.einsum("ij,ij->i", whitened, whitened)
        spread = 2 * np.log(np.diag(root)).sum() + len(root) * np.log(2 * np.pi)
        return np.asarray(np.log(self.weight) - (distance + spread) / 2)


class Network(Record):
    """A higher score is more anomalous.

    A `scan` scores the most unusual of its inputs, and a `classifier` has learnt from anomalies.
    """

    family: Family | Specialist
    centre: Vector
    spread: Vector
    encoder: tuple[Layer, ...] = ()
    decoder: tuple[Layer, ...] = ()
    mixture: tuple[Component, ...] = ()

    @classmethod
    def unfitted(cls, family: Family | Specialist, rows: Matrix) -> Self:
        known = np.ma.masked_invalid(rows)
        spread = known.std(axis=0).filled(0)
        spread = np.where(spread > 1e-9, spread, 1)
        return cls(
            family=family, centre=known.mean(axis=0).filled(0).tolist(), spread=spread.tolist()
        )

    def standardised(self, rows: Matrix) -> Matrix:
        """A missing value counts as the mean."""
        rows = ((rows - self.centre) / self.spread).clip(-_CLIP, _CLIP)
        rows[np.isnan(rows)] = 0
        return rows

    def score(self, rows: Matrix) -> Matrix:
        with _scoring_threads().limit(limits=1):
            return self._score(self.standardised(rows))

    def _score(self, rows: Matrix) -> Matrix:
        if self.family == "scan":
            return np.asarray(np.abs(rows).max(axis=1))
        if self.family == "gmm":
            return self._energy(rows)
        code = _forward(self.encoder, rows, rectified=self.family == "classifier")
        if self.family == "classifier":
            return code[:, 0]
        rebuilt = _forward(self.decoder, code)
        if self.family == "autoencoder":
            return np.asarray(np.square(rows - rebuilt).mean(axis=1))
        length, other = (np.linalg.norm(each, axis=1).clip(1e-8) for each in (rows, rebuilt))
        distance = np.linalg.norm(rows - rebuilt, axis=1) / length
        cosine = (rows * rebuilt).sum(axis=1) / (length * other)
        return self._energy(np.column_stack([code, distance, cosine]))

    def _energy(self, rows: Matrix) -> Matrix:
        return np.asarray(-np.logaddexp.reduce([part.log_density(rows) for part in self.mixture]))


@cache
def _scoring_threads() -> Any:
    """Matrices this narrow are slower on several threads than on one."""
    return ThreadpoolController()


def _forward(layers: Sequence[Layer], rows: Matrix, rectified: bool = False) -> Matrix:
    """The last layer is linear."""
    for layer in layers[:-1]:
        rows = rows @ np.array(layer.weights) + layer.bias
        rows = np.maximum(rows, 0) if rectified else np.tanh(rows)
    return np.asarray(rows @ np.array(layers[-1].weights) + layers[-1].bias)


def layers_of(weights: Sequence[Any], biases: Sequence[Any]) -> tuple[Layer, ...]:
    pairs = zip(weights, biases, strict=True)
    return tuple(Layer(weights=weight.tolist(), bias=bias.tolist()) for weight, bias in pairs)


def mixture_of(weights: Any, means: Any, covariances: Any) -> tuple[Component, ...]:
    return tuple(
        Component(weight=max(float(weight), 1e-12), mean=mean.tolist(), covariance=spread.tolist())
        for weight, mean, spread in zip(weights, means, covariances, strict=True)
    )


def another_family(family: str | None) -> Family:
    return "autoencoder" if family == "gmm" else "gmm"


def require_families(*families: str | None) -> None:
    if "dagmm" in families:
        require_extra("torch", "The dagmm family", "torch")


def fit(family: Family, normal: Matrix, seed: int) -> Network:
    from sklearn.mixture import GaussianMixture
    from sklearn.neural_network import MLPRegressor

    normal = normal[np.random.default_rng(seed).permutation(len(normal))[:MOST_ROWS]]
    network, seed = Network.unfitted(family, normal), seed % 2**32
    rows, width = network.standardised(normal), normal.shape[1]
    fitted: dict[str, object]
    if family == "dagmm":
        from crucible.domains.detectors.dagmm import train

        fitted = train(rows, seed).parts()
    elif family == "gmm":
        mixture = GaussianMixture(COMPONENTS, reg_covar=VARIANCE_FLOOR, random_state=seed)
        _fit(mixture, rows)
        fitted = {"mixture": mixture_of(mixture.weights_, mixture.means_, mixture.covariances_)}
    else:
        hidden = (min(64, 2 * width + 8), max(1, min(8, width // 3)), min(64, 2 * width + 8))
        model = MLPRegressor(hidden_layer_sizes=hidden, activation="tanh", **_schedule(rows, seed))
        _fit(model, rows, rows)
        same = layers_of([np.eye(hidden[1])], [np.zeros(hidden[1])])
        layers = layers_of(model.coefs_, model.intercepts_)
        fitted = {"encoder": layers[:2] + same, "decoder": layers[2:]}
    return network.model_copy(update=fitted)


def fit_classifier(normal: Matrix, anomalous: Matrix, seed: int) -> Network:
    from sklearn.neural_network import MLPClassifier

    normal = normal[np.random.default_rng(seed).permutation(len(normal))[:MOST_ROWS]]
    network = Network.unfitted("classifier", normal)
    rows = network.standardised(np.concatenate([normal, anomalous]))
    # Attacks that cannot be told from normal rows would be learnt by heart without the penalty.
    schedule = _schedule(rows, seed % 2**32, STEPS // 2)
    model = MLPClassifier(hidden_layer_sizes=(32, 16), alpha=0.5, **schedule)
    _fit(model, rows, np.arange(len(rows)) >= len(normal))
    return network.model_copy(update={"encoder": layers_of(model.coefs_, model.intercepts_)})


def _schedule(rows: Matrix, seed: int, steps: int = STEPS) -> dict[str, object]:
    """About as many steps, however many rows there are."""
    epochs = min(200, steps * _BATCH // len(rows))
    return {"max_iter": max(5, epochs), "learning_rate_init": 3e-3, "random_state": seed}


def _fit(model: Any, *data: object) -> None:
    # Stopping after a fixed number of steps is no failure to warn of.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        model.fit(*data)
