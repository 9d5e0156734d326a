"""Turns a protocol stack that is described in Python into a module for Weir's LayerStack."""

import argparse
import sys
from pathlib import Path

from .compiler.build import BuildError, build
from .compiler.emit import generate
from .description import load, shipped
from .errors import DescriptionError

_COMMANDS = {
    "build": "compile it with $CXX and $CXXFLAGS, against the headers that pkg-config finds",
    "check": "only report its mistakes",
    "emit": "print its C++",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="weir-layers", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        command.add_argument("description", help=f"a file, or one of: {', '.join(shipped())}")
        command.add_argument("--no-optimise", action="store_true", help="to measure the optimiser")
        if name == "build":
            command.add_argument("-o", "--output", type=Path, help="by default NAME.so, here")
    return parser


def main(words: list[str] | None = None) -> int:
    arguments = _parser().parse_args(words)
    try:
        source = generate(load(arguments.description), optimised=not arguments.no_optimise)
        if arguments.command == "emit":
            sys.stdout.write(source.text)
        elif arguments.command == "build":
            output = arguments.output or Path(f"{Path(arguments.description).stem}.so")
            if output.suffix == ".py":
                raise BuildError(f"a module would replace {output}; end its name in .so")
            build(source, output)
    except DescriptionError as error:
        print(error, file=sys.stderr)
        return 1
    except (BuildError, OSError) as error:
        print(f"weir-layers: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
