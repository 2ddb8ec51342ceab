"""Every rule's command. It hands the job to the launcher's warm process if there is one, and else does it itself."""

import gc
import os
import sys

from survpipe.workflow.warm import delegate

if (status := delegate(sys.argv[1:])) is None:
    # Most of a small job's time goes on imports. Collecting garbage during them, and taking the modules apart at
    # exit, would add a quarter to that.
    gc.set_threshold(200_000)
    from survpipe.workflow.execution import execute

    status = execute(sys.argv[1:])
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)
