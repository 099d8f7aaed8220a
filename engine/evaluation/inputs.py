"""The inputs as the papers draw them: in clusters, and as slow features."""

from dataclasses import dataclass

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.evaluation.diagnostics import SlowFeatures, slow_features
from tuyere.engine.evaluation.samples import ComparisonSamples
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.fcm import distinct_centres, nearest
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.models.rbf import spread_rows
from tuyere.engine.models.scaling import Scaling
from tuyere.engine.settings import Settings

_MOST_POINTS, _MOST_CLUSTERS = 1500, 10  # more cannot be told apart in a scatter plot


@dataclass(frozen=True, eq=False)
class InputStudy:
    """The samples' `values`, thinned if many, and in `clusters[p]` each one's cluster of p."""

    names: tuple[str, ...]
    values: Floats
    clusters: dict[int, Ints]
    slow: SlowFeatures

    def similar_set(self, p: int) -> Floats:
        """The samples in the same cluster as the last one."""
        return self.values.compress(self.clusters[p] == self.clusters[p][-1], axis=0)


def study_inputs(samples: ComparisonSamples, history: Ints, settings: Settings) -> InputStudy:
    """Clusters of all the samples, and slow features learned from the `history` rows."""
    values = spread_rows(samples.inputs, _MOST_POINTS)
    z, fuzzifier = Scaling.of(values).apply(values), ENLR().fuzzifier
    low, high = (min(p, _MOST_CLUSTERS, len(z)) for p in settings.clusters)
    clusters = {
        p: nearest(z, distinct_centres(z, p, fuzzifier, seed=0)) for p in range(low, high + 1)
    }
    model = QSFARVR(settings.features)
    model.fit(samples.inputs[history], samples.labs.value[history], samples.breaks(history))
    slow = slow_features(model, samples.labs.drawn, samples.inputs)
    return InputStudy(samples.names, values, clusters, slow)
