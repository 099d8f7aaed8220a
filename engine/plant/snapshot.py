"""All that is shown of a live project and its qualities at one instant."""

from dataclasses import dataclass, replace

from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.core.record import Plant, TagList
from tuyere.engine.plant.alarms.advice import stated_chance
from tuyere.engine.plant.candidate import Candidate
from tuyere.engine.project.config.alarms import Alarm, AlarmState
from tuyere.engine.project.config.setup import ModelVersion, ProjectSetup, Setup
from tuyere.engine.project.store.notes import Note
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.sensor.gains.results import MoveAdvice


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One quality. `trend` and `labs` are recent, and stay the same objects until they change.

    `fresh` are the rows of this step, with their traces and weights, or None. `now` is on the
    record's clock, and `age` is that of the newest data in seconds. `stale` says why the newest
    estimate no longer holds. `notices` are troubles that do not stop the estimates, and `unsaved`
    says why the file cannot be written. `applying` is the share done of an Apply.
    `results` has a row, as shown at its draw, for each new lab result that is not in `fresh`,
    and with no `lab` for each that was withdrawn.
    `outputs_held` says why the outputs are off until they are confirmed. `version` is the
    running model's, and `failure` says why it gives no estimates. `forecast` is the newest row's,
    and None during an outage. `advice` is about sampling; `moves` is None without handles.
    `gain_fits` rises whenever the gains have been worked out anew.
    """

    plant: Plant
    setup: Setup
    trend: Trend
    fresh: Estimates | None
    results: Estimates | None
    labs: tuple[LabStanding, ...]
    alarms: tuple[Alarm, ...]
    now: float
    age: float
    stale: str
    running: bool
    grade: str | None
    advice: str
    notices: tuple[str, ...]
    unsaved: str
    outputs_held: str
    applying: float | None
    behind: bool
    version: ModelVersion
    failure: str
    candidate: Candidate | None
    forecast: Forecast | None = None
    moves: MoveAdvice | None = None
    gain_fits: int = 0

    @property
    def name(self) -> str:
        return self.plant.target

    @property
    def outage(self) -> str:
        """Why no estimate holds just now: the model has failed, or the data is stale."""
        return self.failure or self.stale

    def unheard(self, why: str, silence: float) -> "Snapshot":
        """As it stands once the project has not been heard for `silence` seconds."""
        moves = self.moves and MoveAdvice.refusal(self.now, "the sensor does not answer")
        age = self.age + silence
        return replace(self, stale=why, age=age, advice="", forecast=None, moves=moves)

    @property
    def status(self) -> Status:
        """The headline's status: the newest row's, but Bad while that is stale or there is none."""
        if self.outage or not len(self.trend):
            return Status.BAD
        return Status(self.trend.estimates.status[-1])

    @property
    def reason(self) -> str:
        if self.outage or not len(self.trend):
            return self.outage or "Waiting for the first row"
        return str(self.trend.estimates.reason[-1])

    @property
    def off_spec(self) -> float | None:
        """The probability of being off specification now, where one can be stated."""
        return None if self.outage else stated_chance(self.trend, self.alarms)

    @property
    def last_lab(self) -> LabStanding | None:
        """The most recently drawn result that has not been withdrawn."""
        return next((lab for lab in reversed(self.labs) if not lab.withdrawn), None)

    @property
    def sounding(self) -> bool:
        """Whether the sound should be on."""
        return self.setup.rules.sound and any(
            a.state is AlarmState.UNACKNOWLEDGED for a in self.alarms
        )


@dataclass(frozen=True, eq=False)
class ProjectSnapshot:
    """The whole project. Each quality's snapshot repeats the fields from `behind` to `notices`.

    `notes` are the operators' latest, in order of time.
    """

    tags: TagList
    setup: ProjectSetup
    qualities: tuple[Snapshot, ...]
    behind: bool
    unsaved: str
    outputs_held: str
    notices: tuple[str, ...]
    notes: tuple[Note, ...] = ()

    def quality(self, name: str = "") -> Snapshot:
        """The quality of this name, or the first."""
        return self.qualities[self.setup.names.index(self.setup.quality(name).name) if name else 0]

    @property
    def has_rows(self) -> bool:
        """Whether any quality has new estimates in this step."""
        return any(quality.fresh is not None for quality in self.qualities)

    @property
    def sounding(self) -> bool:
        return any(quality.sounding for quality in self.qualities)
