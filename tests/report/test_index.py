import re

from survpipe.base.bundled import bundled


def test_the_index_lists_exactly_the_tables_that_the_rules_can_write():
    rules = "".join(path.read_text(encoding="utf-8") for path in bundled("workflow/rules").glob("*.smk"))
    written = set(re.findall(r'file\("((?:customers|tables|changes)/[\w.]+)"', rules))
    for names, folder in re.findall(r'tables\(((?:\s*"\w+",?)+)(?:\s*folder="(\w+)")?', rules):
        written |= {f"{folder or 'tables'}/{name}.csv" for name in re.findall(r"\w+", names)}
    index = bundled("docs/tables.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`((?:customers|tables|changes)/[\w.]+)`", index))
    assert listed == {name for name in written if not name.endswith("_not_estimable.csv")}
