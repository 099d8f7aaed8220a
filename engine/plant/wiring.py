"""A live project's open source, lab file and outputs."""

from contextlib import ExitStack
from dataclasses import replace

from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.outputs.appended import StoredRows
from tuyere.engine.plant.outputs.opening import Outputs
from tuyere.engine.plant.sources.lab_file import LabFile
from tuyere.engine.plant.sources.lab_inputs import LabFileInputs
from tuyere.engine.plant.sources.opening import open_source
from tuyere.engine.project.config.setup import lab_file_followed


class Wiring:
    """Goes on after the `known` rows. The outputs stay off if there is a reason in `held`."""

    def __init__(
        self,
        context: ProjectContext,
        known: PlantData,
        stored: StoredRows,
        password: str | None,
        held: str,
    ) -> None:
        self.password, self.held = password, held
        connection, reading, file = context.connection, context.setup.reading, context.file
        with ExitStack() as opened:
            self.source = open_source(
                connection,
                known,
                reading,
                password,
                real_time=context.real_time,
                folder=file.path and file.path.parent,
            )
            opened.callback(self.source.close)
            path = lab_file_followed(connection, context.setup.qualities[0].settings)
            self.lab_file = LabFile(path, known, reading, connection.zone) if path else None
            self.lab_inputs = LabFileInputs(known)
            if self.lab_file:
                opened.callback(self.lab_file.close)
            wanted = replace(connection, csv=None, server=None) if held else connection
            self.output = Outputs(wanted, known, stored, file)
            opened.callback(self.output.close)
            self.close = opened.pop_all().close
