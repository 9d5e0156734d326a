"""The folder of public captures, which is not part of the repository."""

import json
import os
from pathlib import Path
from typing import Any

from support.host import ROOT

SHARED = Path(os.environ.get("WEIR_SHARED") or ROOT.parent / "shared").resolve()
_INDEX = SHARED / "captures" / "expected.json"

# What each capture holds, by file name. Empty without the folder.
EXPECTED: dict[str, Any] = json.loads(_INDEX.read_text()) if _INDEX.exists() else {}
# For `parametrize`: without the folder, one case remains so that the `shared` fixture can skip it.
CAPTURE_NAMES = sorted(EXPECTED) or ["absent"]
