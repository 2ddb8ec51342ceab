"""Which steps a config calls for, and what each one needs.

The Snakemake rules take their inputs from here, so the graph in the report is the one that ran.
"""

from survpipe.config.schema import Config

Graph = dict[str, list[str]]

AFTER_COX = ("validation", "functional_form", "cross_check", "proportional_hazards", "effects", "concordance")
PER_SEGMENT = ("analyse_segment", "report_segment")

# These tie a run to its date, its title and the runs before it. Every other step sees only data and config.
OF_THIS_RUN = ("gate", "compare", "report_segment", "compare_segments", "report", "publish")


def analysis_graph(config: Config) -> Graph:
    """From a customer table to the result tables: the same for the whole report and for a segment."""
    graph: Graph = {"read_data": [], "curves": ["read_data"], "timing": ["read_data"]}
    if config.model:
        graph |= {"cox": ["read_data"]} | {step: ["cox"] for step in AFTER_COX}
    graph["fit_forecaster"] = ["cox" if config.model else "read_data"]
    graph["forecast"] = ["curves", "timing", "fit_forecaster"]
    return graph


def segment_graph(config: Config) -> Graph:
    graph = analysis_graph(config)
    graph["figures"] = _last_steps(graph)
    return graph | {"report": ["figures"]}


def rule_graph(config: Config, *, has_previous: bool = False, is_gated: bool = False) -> Graph:
    """Each step with the steps that it needs, in an order in which they can run."""
    graph = analysis_graph(config)
    if config.data.simulate:
        graph = {"simulate": []} | graph | {"read_data": ["simulate"]}
    if config.backtest:
        graph["backtest"] = ["read_data"]
    results = _last_steps(graph)
    graph["figures"] = results
    if is_gated:
        graph["gate"] = ["read_data"]
    if has_previous:
        graph["compare"] = results
    if config.segments:
        graph["split_segments"] = ["read_data"]
        graph["analyse_segment"] = ["split_segments"]
        graph["report_segment"] = ["analyse_segment"]
        graph["compare_segments"] = ["report_segment"]
    graph["report"] = _last_steps(graph)
    return graph | {"publish": ["report"]}


def upstream(graph: Graph, step: str) -> list[str]:
    """Every step that comes before this one, directly or not, in the graph's order."""
    found = set(graph[step])
    for name in reversed(graph):
        if name in found:
            found.update(graph[name])
    return [name for name in graph if name in found]


def visible_to(graph: Graph, step: str) -> list[str]:
    """The steps whose files a job sees. A segment's files are in a folder of their own."""
    return [name for name in upstream(graph, step) if name not in PER_SEGMENT]


def stamps_of(graph: Graph, step: str) -> list[str]:
    """The stamps that a step takes as inputs. The others reach it through the steps that it needs."""
    if not graph[step]:
        return ["data", "config", "code"]
    return ["run"] if step in OF_THIS_RUN else []


def _last_steps(graph: Graph) -> list[str]:
    needed = {name for needs in graph.values() for name in needs}
    return [step for step in graph if step not in needed]
