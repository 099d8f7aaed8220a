"""Every model that the sensor can run, in menu order. Importing this loads no numerical library."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from tuyere.engine.settings import Settings

Builder = Callable[[Settings], Any]


@dataclass(frozen=True)
class ModelChoice:
    """A model on the menu. `build` gives an unfitted regressor, or is None for the sensor's own."""

    label: str
    about: str
    build: Builder | None = None


def _builder(module: str, name: str, **from_settings: str) -> Builder:
    """Build class `name` of a models module, each keyword taken from the setting that it names."""

    def build(settings: Settings) -> Any:
        estimator = getattr(import_module(f"tuyere.engine.models.{module}"), name)
        return estimator(**{key: getattr(settings, field) for key, field in from_settings.items()})

    return build


MODELS: dict[str, ModelChoice] = {
    "auto": ModelChoice("Auto", "A blend of the engines, weighted by their recent lab errors"),
    "enlr": ModelChoice(
        "ENLR",
        "An ensemble of Gaussian processes on the independent components of similar samples",
        _builder("enlr", "ENLR", clusters="clusters", components="components"),
    ),
    "qsfa-rvr": ModelChoice(
        "QSFA-RVR",
        "Relevance vector regression on slow features that follow the quality",
        _builder("qsfa_rvr", "QSFARVR", n_features="features"),
    ),
    "jgpr": ModelChoice(
        "JGPR", "A Gaussian process on the nearest samples", _builder("local", "JGPR")
    ),
    "jlssvr": ModelChoice(
        "JLSSVR", "Least-squares SVR on the nearest samples", _builder("local", "JLSSVR")
    ),
    "ica-jlssvr": ModelChoice(
        "ICA-JLSSVR",
        "Least-squares SVR on the independent components of the nearest samples",
        _builder("local", "ICAJLSSVR"),
    ),
    "rvr": ModelChoice(
        "RVR", "Relevance vector regression on all inputs", _builder("baselines", "AllInputsRVR")
    ),
    "qsfr": ModelChoice(
        "QSFR",
        "Least squares on slow features that follow the quality",
        _builder("baselines", "QSFR", n_features="features"),
    ),
    "pca-rvr": ModelChoice(
        "PCA-RVR",
        "Relevance vector regression on principal components",
        _builder("baselines", "PCARVR"),
    ),
    "lasso": ModelChoice("LASSO", "A line that drops weak inputs", _builder("baselines", "LASSO")),
    "pls": ModelChoice(
        "PLS", "Partial least squares, the industry's usual method", _builder("baselines", "PLS")
    ),
    "last-lab": ModelChoice("Last lab", "The last lab result, held until the next one arrives"),
}
