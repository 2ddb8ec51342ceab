import re
from pathlib import Path

import survpipe

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")


def test_the_examples_run_and_their_assertions_hold():
    examples = re.findall(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_every_export_exists_and_is_documented():
    for name in survpipe.__all__:
        assert callable(getattr(survpipe, name))
        assert name in PAGE
