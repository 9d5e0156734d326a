"""Takes the command line of Snort 2.9, and runs the DAQ client in its place.

`--on TEXT=ACTION` goes to the client. `--fail TEXT` prints the text and exits as a Snort does whose
configuration is bad, and so does a file called `spoilt`.

Each command line is appended to commands.json.
"""

import argparse
import json
import os
import sys
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("-V", action="store_true")
parser.add_argument("-T", action="store_true")
parser.add_argument("-Q", action="store_true")
parser.add_argument("--fail")
parser.add_argument("--daq-dir")
parser.add_argument("--daq")
parser.add_argument("--daq-var", action="append", default=[])
parser.add_argument("--on", action="append", default=[])
options, _ = parser.parse_known_args()

if options.V:
    sys.exit("   Version 2.9.99 (a stand-in)")
with Path("commands.json").open("a") as commands:
    print(json.dumps(sys.argv[1:]), file=commands)
if options.fail:
    sys.exit(f"ERROR: {options.fail}")
if Path("spoilt").exists():
    sys.exit("ERROR: a bad rule")
if options.T:
    sys.exit(0)

client = os.environ["DAQ_CLIENT"]
words = [f"--daq-dir={options.daq_dir}", *(["-Q"] if options.Q else [])]
words += [f"--daq-var={variable}" for variable in options.daq_var]
os.execv(client, [client, *words, *(f"--on={rule}" for rule in options.on)])
