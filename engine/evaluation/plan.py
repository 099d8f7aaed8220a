"""What a comparison is to do. Importing this loads no numerical library."""

from dataclasses import dataclass

from tuyere.engine.models.registry import MODELS

MOST_REPEATS = 1000
TOLERANCE = 0.1  # of a hit, in the target's units: the ENLR paper's, for silicon in %


@dataclass(frozen=True)
class Protocol:
    """A way of testing models. `models` are those compared unless others are named."""

    label: str
    about: str
    models: tuple[str, ...]
    bare: bool = True

    @property
    def possible(self) -> tuple[str, ...]:
        """All that it can compare. `auto` exists only inside the sensor."""
        return tuple(name for name in MODELS if name != "auto" or not self.bare)


PROTOCOLS = {
    "causal": Protocol(
        "Causal",
        "Each model runs inside the sensor and knows only the lab results that had arrived, as it "
        "would on the plant.",
        ("auto", "enlr", "qsfa-rvr", "lasso", "pls", "last-lab"),
        bare=False,
    ),
    "split": Protocol(
        "Split",
        "The bare engines learn from the first part and predict the rest from the tags alone, as "
        "in the QSFA-RVR paper.",
        ("qsfa-rvr", "rvr", "qsfr", "pca-rvr", "lasso"),
    ),
    "random": Protocol(
        "Random",
        "The bare engines on repeated random splits, as in the ENLR paper. This flatters any model "
        "on a time series, since each test sample's neighbours, later ones too, are learned from.",
        ("enlr", "jgpr", "jlssvr", "ica-jlssvr"),
    ),
}


@dataclass(frozen=True)
class Plan:
    """The choices of one comparison.

    With no `models`, the protocol's own are compared. `repeats` and `seed` are for `random`.
    The bare protocols first keep the samples whose result is in `target_range`, then `clean` them
    of 3-sigma outliers. Every protocol then takes the `first` so many.
    """

    protocol: str = "causal"
    models: tuple[str, ...] = ()
    repeats: int = 30
    seed: int = 1
    first: int | None = None
    clean: bool = False
    target_range: tuple[float, float] | None = None
    tolerance: float = TOLERANCE

    @property
    def names(self) -> tuple[str, ...]:
        """The models to compare, each once."""
        return tuple(dict.fromkeys(self.models or PROTOCOLS[self.protocol].models))
