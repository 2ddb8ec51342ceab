import sys

from survpipe.cli import main

sys.exit(main())
