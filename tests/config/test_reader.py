import re
import subprocess
import sys
from datetime import date
from functools import reduce
from pathlib import Path

import pytest

from survpipe.base.errors import Refusal
from survpipe.config.reader import all_keys, load_config, subsections
from survpipe.config.schema import Config

ROOT = Path(__file__).parents[2]
DATA = "data: {path: a.csv, id: id, duration: t, event: e}\n"
DATES = "data: {path: a.csv, start_date: s, end_date: e%s}\n"


def load(folder, text, **overrides):
    (path := folder / "churn.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_config(path, **overrides)


def refusal(folder, text, **overrides):
    with pytest.raises(Refusal) as caught:
        load(folder, text, **overrides)
    assert all("churn.yaml: " in problem for problem in caught.value.problems)
    return str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scalars_stay_as_typed(tmp_path, encoding):
    text = DATA + "groups: [NO, 01, null, Größe]\r\nmodel: {covariates: 1.50, reference: {1.50: Yes}}"
    config = load(tmp_path, text.encode(encoding))
    assert config.groups == ["NO", "01", "null", "Größe"]
    assert config.model.reference == {"1.50": "Yes"}
    assert config.data.path == tmp_path / "a.csv"


def test_overrides(tmp_path, monkeypatch):
    (folder := tmp_path / "cwd").mkdir()
    monkeypatch.chdir(folder)
    text = "data: {sql: {url_env: DB, query: q}, start_date: s, end_date: e}"
    data = load(tmp_path, text, data=Path("new.csv"), as_of="today").data
    assert (data.path, data.sql, data.as_of) == (folder / "new.csv", None, date.today())


def test_a_column_gets_the_covariates_spelling_everywhere(tmp_path):
    model = "model: {covariates: [Plan Type, fee], per: {FEE: 10}, interactions: [[plantype, Fee]]}\n"
    config = load(tmp_path, DATA + model + "groups: plan type\nprofiles: {A: {PLAN TYPE: fee}}")
    assert (config.groups, config.model.per) == (["Plan Type"], {"fee": 10})
    assert config.model.interactions == [("Plan Type", "fee")]
    assert config.profiles == {"A": {"Plan Type": "fee"}}


def test_the_model_options_combine(tmp_path):
    options = "splines: {a: 3}, time_varying: {a: 6}, interactions: [[a, b]], strata: c, penalty: {l1_ratio: 0}"
    assert load(tmp_path, DATA + f"model: {{covariates: [a, b], {options}}}").model.time_varying == {"a": [6]}


def model(keys):
    return DATA + f"model: {{covariates: [a, b], {keys}}}\n"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(15))
FAULTS = [
    (DATA + "horizns:", "unknown key 'horizns'. Did you mean 'horizons'?"),
    (DATA + "covariates: [a]", "It belongs at model.covariates"),
    (DATA + "seed: 1\nseed: 2", "line 3: the key 'seed' is repeated"),
    (DATA + "horizons: [0, 6]", "horizons takes a number above 0, not '0'"),
    (DATA + "horizons: []", "horizons takes a list of at least 1"),
    (DATA + "horizons: [nan]", "horizons takes a number"),
    (DATA + "model: {ties: efron}", "model.covariates is required"),
    (model("ties: exact"), "'efron' or 'breslow', not 'exact'"),
    (model("interactions: [a, b]"), "a pair such as"),
    (model("penalty: {strength: best}"), "a number or 'cv'"),
    (DATES % ", as_of: 31/01/2025", "a date as YYYY-MM-DD or 'today'"),
    ("data:\n\tpath: a.csv", "line 2: YAML does not allow a tab"),
    ("data: {path: a.csv", "not valid YAML"),
    ("title: Größe".encode("cp1252"), "UTF-8"),
    ("title:\xa0x\n" + DATA, "no-break spaces"),
    ("", "survpipe init"),
    ("title: x", "data is required"),
    (BOMB, "aliases"),
    ("a: &a [*a]", "aliases"),
    ("a: " + "[" * 600, "nested"),
    ("data: {duration: t, event: e}", "exactly one of"),
    ("data: {path: a.csv, simulate: {}}", "found data.path and data.simulate"),
    ("data: {path: a.csv, duration: t}", "data.event is required"),
    (DATES % ", duration: t", "not both"),
    (DATES % "", "data.as_of is required"),
    (DATES % ", as_of: 2024-01-01, observed_from: 2024-02-01", "must lie before"),
    (DATES % ", as_of: 2024-01-01" + "backtest: {as_of: 2024-01-01}", "must lie before"),
    (DATA + "backtest: {as_of: 2024-01-01}", "backtest needs data.start_date"),
    (DATA.replace("}", ", churned: x}"), "both data.churned and data.active"),
    (DATA.replace("}", ", churned: x, active: X}"), "in both"),
    (DATA.replace("event: e", "event: T"), "cannot be both"),
    (DATA + "groups: [E]", "it is the outcome"),
    (DATA + "model: {covariates: [id]}", "it identifies customers"),
    (DATA + "model: {covariates: [a, A]}", "more than once"),
    (model("per: {a: 1, A: 2}"), "more than once"),
    (model("strata: [A]"), "A stratum has no hazard ratio"),
    (model("categorical: a, splines: {a: 3}"), "needs a number"),
    (model("time_varying: {c: 3}"), "not in model.covariates"),
    (model("interactions: [[a, a]]"), "with itself"),
    (model("interactions: [[a, b], [b, a]]"), "more than once"),
    (model("cluster: id, penalty: {}"), "Remove one"),
    (model("ties: efron") + "profiles: {A: {c: x}}", "no covariate or stratum"),
]


@pytest.mark.parametrize(("text", "words"), FAULTS, ids=[words for _, words in FAULTS])
def test_faults_are_explained(tmp_path, text, words):
    assert words in refusal(tmp_path, text)


def test_all_problems_are_reported_at_once(tmp_path):
    assert (
        len(refusal(tmp_path, DATA + "titel: x\nseed: -1\nmodel: {covariates: a, tis: b, ties: c}").splitlines()) == 4
    )


def test_a_missing_config(tmp_path):
    with pytest.raises(Refusal, match="No such file"):
        load_config(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    "data",
    [
        "sql: {url_env: URL, query: q}",
        "sql: URL",
        "sql: {url: URL}",
        "sql: {URL}",
        "path: URL",
        "as_of: URL",
        "a: [URL",
    ],
)
def test_a_pasted_url_is_never_echoed(tmp_path, data):
    text = f"data: {{duration: t, event: e, {data}}}".replace("URL", "postgresql://me:s3cr3t@db/billing")
    assert "s3cr3t" not in refusal(tmp_path, text)


def test_loading_a_config_imports_no_array_library():
    code = "import sys, survpipe.config.reader; print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def reference_row(key):
    *sections, name = key.split(".")
    field = reduce(lambda section, part: subsections(section)[part], sections, Config).model_fields[name]
    if field.is_required():
        default = "required"
    elif isinstance(field.default, str | int | float) and field.default != "":
        default = f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"
    else:
        default = ""
    return f"| `{key}` | {default} | {field.description} |"


def test_the_reference_lists_every_key_as_the_schema_describes_it():
    rows = re.findall(r"^\| `.*", (ROOT / "config/README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert set(rows) == set(map(reference_row, all_keys()))
