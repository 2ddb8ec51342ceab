"""What the server of `forked.py` imports, once."""

import gc
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path

from survpipe.workflow import steps
from survpipe.workflow.environment import set_for_steps

set_for_steps(Path(tempfile.gettempdir()), threads=1)
gc.disable()
for name in ("snakemake.cli", "survpipe.workflow.execution", "pyarrow.parquet", "matplotlib.figure", "scipy.stats"):
    import_module(name)
for step in pkgutil.iter_modules(steps.__path__):
    if step.name != "__main__":
        import_module(f"{steps.__name__}.{step.name}")
templates = import_module("survpipe.report.rendering")._environment()
for name in templates.list_templates(["html"]):
    templates.get_template(name)
gc.freeze()
gc.enable()
