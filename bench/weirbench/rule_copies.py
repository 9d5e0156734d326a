"""Makes a large set of distinct rules out of a smaller one."""

import re
from itertools import count, islice
from string import ascii_lowercase, ascii_uppercase

# Above every sid of the rules that are copied.
SID_STEP = 10_000_000


def distinct_rules(lines: list[str], wanted: int) -> str:
    """The rules themselves, and then copies of them that match other bytes."""
    copies = (_copy(line, number) for number in count() for line in lines)
    return "".join(f"{line}\n" for line in islice(copies, wanted))


def _copy(line: str, number: int) -> str:
    """Shifts the letters of each content along the alphabet, which keeps every size and offset
    valid, and gives each expression an optional last byte, so that no compiled form is shared."""
    if number == 0:
        return line
    shifted = "".join(each[number:] + each[:number] for each in (ascii_lowercase, ascii_uppercase))
    shift = str.maketrans(ascii_lowercase + ascii_uppercase, shifted)

    def content(found: re.Match[str]) -> str:
        parts = found[2].split("|")
        parts[::2] = (text.translate(shift) for text in parts[::2])
        return found[1] + "|".join(parts)

    line = re.sub(r'\b(content: ?!?")((?:[^"\\]|\\.)*)', content, line)
    line = re.sub(r'(\bpcre: ?!?"(?:[^"\\]|\\.)*)(/\w*")', rf"\1\\x{number:02x}?\2", line)
    return re.sub(r"\bsid: ?(\d+)", lambda sid: f"sid:{int(sid[1]) + number * SID_STEP}", line)
