"""The sections on the Cox model and the curves."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from survpipe.config.section import OneOrMore, Positive, Section, Share


class Penalty(Section):
    l1_ratio: Share = Field(1.0, description="1 is the lasso, 0 is ridge, and anything between is an elastic net.")
    strength: Positive | Literal["cv"] = Field("cv", description="A number, or `cv` to choose by cross-validation.")


class Model(Section):
    covariates: OneOrMore[str] = Field(min_length=1, description="The columns that may explain churn.")
    categorical: OneOrMore[str] = Field([], description="Columns of numbers to treat as levels.")
    reference: dict[str, str] = Field({}, description="`{column: level}`. Default: the most frequent level.")
    per: dict[str, Positive] = Field({}, description="`{column: step}` for which a hazard ratio is shown. Default: 1.")
    ties: Literal["efron", "breslow"] = Field("efron", description="`efron` or `breslow`.")
    strata: OneOrMore[str] = Field([], description="Columns whose levels each get their own baseline hazard.")
    cluster: str | None = Field(None, description="A column that links rows, for sandwich errors.")
    splines: dict[str, Annotated[int, Field(ge=2, le=12)]] = Field(
        {}, description="`{column: degrees of freedom}` for a natural spline, from 2 to 12."
    )
    time_varying: dict[str, Annotated[OneOrMore[Positive], Field(min_length=1, max_length=20)]] = Field(
        {}, description="`{column: [cut times]}`: one effect for each period, with up to 20 cuts."
    )
    interactions: list[tuple[str, str]] = Field([], description="Pairs of covariates whose effects may interact.")
    penalty: Penalty | None = Field(None, description="Shrinks the coefficients.")
    trusted: OneOrMore[str] = Field([], description="Covariates known before the outcome: the leak check passes them.")

    @field_validator("time_varying")
    @classmethod
    def _sort_cuts(cls, cuts: dict[str, list[float]]) -> dict[str, list[float]]:
        return {name: sorted(set(times)) for name, times in cuts.items()}


class Logrank(Section):
    strata: OneOrMore[str] | None = Field(
        None, description="Columns within which groups are compared too. Default: `model.strata`."
    )


class Bootstrap(Section):
    replicates: int = Field(0, ge=0, le=100_000, description="Resamples for bootstrap limits on curves and medians.")


class Validation(Section):
    enabled: bool = Field(True, description="`false` skips cross-validation.")
    folds: int = Field(5, ge=2, le=50, description="Folds, split by customer. Also used to choose a penalty.")
