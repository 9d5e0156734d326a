"""The public rule sets in the shared folder."""

from dataclasses import dataclass
from pathlib import Path

from support.rule_text import Dialect


@dataclass(frozen=True)
class RuleSet:
    name: str  # of a file, or of a folder of files
    dialect: Dialect

    def path(self, shared: Path) -> Path:
        return shared / "rules" / self.name

    def text(self, shared: Path) -> str:
        path = self.path(shared)
        files = sorted(path.glob("*.rules")) if path.is_dir() else [path]
        return "\n".join(file.read_text(encoding="latin-1") for file in files)


ET_OPEN = RuleSet("et-open", "suricata")
SNORT3_COMMUNITY = RuleSet("snort3-community.rules", "snort3")
