"""``python -m ncutws`` is the command."""

import sys

from ncutws.cli import main

if __name__ == "__main__":
    sys.exit(main())
