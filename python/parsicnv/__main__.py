"""`python -m parsicnv`."""

import sys

from parsicnv.cli import main

sys.exit(main())
