"""Every model that the sensor can run, in menu order. Importing this loads no numerical library."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from tuyere.engine.settings import Settings

Builder = Callable[[Settings], Any]


@dataclass(frozen=True)
class Model:
    """`build` gives an unfitted scikit-learn regressor. It is None for the sensor's own models."""

    label: str
    about: str
    build: Builder | None = None


def _builder(module: str, name: str, **from_settings: str) -> Builder:
    """Build class `name` of a models module, each keyword taken from the setting that it names."""

    def build(settings: Settings) -> Any:
        estimator = getattr(import_module(f"tuyere.engine.models.{module}"), name)
        return estimator(**{key: getattr(settings, field) for key, field in from_settings.items()})

    return build


MODELS: dict[str, Model] = {
    "auto": Model("Auto", "A blend of the engines, weighted by their recent lab errors"),
    "enlr": Model(
        "ENLR",
        "An ensemble of Gaussian processes on the independent components of similar samples",
        _builder("enlr", "ENLR", clusters="clusters", components="components"),
    ),
    "qsfa-rvr": Model(
        "QSFA-RVR",
        "Relevance vector regression on slow features that follow the quality",
        _builder("qsfa_rvr", "QSFARVR", n_features="features"),
    ),
    "jgpr": Model("JGPR", "A Gaussian process on the nearest samples", _builder("local", "JGPR")),
    "jlssvr": Model(
        "JLSSVR", "Least-squares SVR on the nearest samples", _builder("local", "JLSSVR")
    ),
    "ica-jlssvr": Model(
        "ICA-JLSSVR",
        "Least-squares SVR on the independent components of the nearest samples",
        _builder("local", "ICAJLSSVR"),
    ),
    "rvr": Model(
        "RVR", "Relevance vector regression on all inputs", _builder("baselines", "AllInputsRVR")
    ),
    "qsfr": Model(
        "QSFR",
        "Least squares on slow features that follow the quality",
        _builder("baselines", "QSFR", n_features="features"),
    ),
    "pca-rvr": Model(
        "PCA-RVR",
        "Relevance vector regression on principal components",
        _builder("baselines", "PCARVR"),
    ),
    "lasso": Model("LASSO", "A line that drops weak inputs", _builder("baselines", "LASSO")),
    "pls": Model(
        "PLS", "Partial least squares, the industry's usual method", _builder("baselines", "PLS")
    ),
    "last-lab": Model("Last lab", "The last lab result, held until the next one arrives"),
}
