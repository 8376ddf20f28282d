"""`python -m lptviz`."""

import sys

from lptviz.cli import main

if __name__ == "__main__":
    sys.exit(main())
