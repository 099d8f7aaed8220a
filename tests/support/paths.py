"""Where tests and benchmarks find things."""

import os
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLANT_DATA = Path(os.environ.get("TUYERE_PLANT_DATA", ROOT.parent / "shared" / "data"))
TUYERE = str(Path(sysconfig.get_path("scripts")) / "tuyere")
