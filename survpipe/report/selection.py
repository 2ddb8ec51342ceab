"""How much of a large analysis the page shows. The figures and the text must make the same choice."""

from survpipe.data.tables import Tables

MOST_GROUPS = 8
MOST_PANELS = 9


def drawn_groups(tables: Tables) -> list[str]:
    """The groups that differ most clearly, in the config's order."""
    if "logrank_groups" not in tables:
        return []
    tests = tables["logrank"]
    tests = tests[tests["variable"].isin(tables["logrank_groups"]["variable"])]
    return list(tests["variable"][tests["p_value"].fillna(1).nsmallest(MOST_GROUPS).index.sort_values()])
