"""A script that does as `dot -T<kind>` does, with the Graphviz inside pygraphviz's wheel."""

import re
import sys

CANNOT_LOAD = 3


def main(kind: str) -> int:
    try:
        import pygraphviz
    except ImportError as error:
        print(error, file=sys.stderr)
        return CANNOT_LOAD
    for source in re.split(r"(?m)^(?=digraph )", sys.stdin.buffer.read().decode())[1:]:
        sys.stdout.buffer.write(pygraphviz.AGraph(string=source).draw(format=kind, prog="dot"))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
