"""A whole copy of a project, made while it runs."""

from contextlib import closing
from pathlib import Path

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.project.store.database import FORMAT, Database, StoreError, check_free
from tuyere.engine.project.store.documents import to_json
from tuyere.engine.project.store.files import drafted
from tuyere.engine.project.store.schema import check_tables


def back_up(path: Path, copy: Path, progress: Progress = silent) -> None:
    """Copy a project or study as it is at this moment. `copy` is whole and checked, or absent.

    It never replaces a file. It opens with its outputs off, wherever it is put.
    """
    with closing(Database.open(path)) as database:
        copy_database(database, copy, progress)


def copy_database(database: Database, copy: Path, progress: Progress) -> None:
    """As `back_up`, from a connection that is open."""
    check_free(copy)
    with drafted(copy, replace=False) as draft, closing(Database(draft)) as made:
        database.copy_to(made, progress)
        progress(1.0, "Checking the copy")
        try:
            if made.format == FORMAT:
                check_tables(made, thorough=True)
            elif not made.is_sound():
                raise made.damaged()
        except StoreError as error:
            raise database.damaged() from error
        origin = str(database.path.resolve()) if database.path else "a temporary project"
        made.write("UPDATE documents SET json = ? WHERE name = 'place'", (to_json(("", origin)),))
        made.commit()
