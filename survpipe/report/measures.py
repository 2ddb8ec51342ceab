"""A run's units of time and money."""

from dataclasses import dataclass

from survpipe.config.schema import Config
from survpipe.data import wording
from survpipe.data.units import days_in


@dataclass(frozen=True)
class Measures:
    """Tables hold revenue and churn rates for each time unit. With dates both are shown by the month."""

    unit: str
    currency: str
    is_dated: bool
    silent_days: int | None = None  # in a log of activity, the longest silence that is no churn

    @classmethod
    def of(cls, config: Config) -> "Measures":
        data = config.data
        return cls(data.time_unit, data.currency, data.is_dated, data.grace if data.rows == "activity" else None)

    @property
    def silence(self) -> str:
        """What ends every spell of a log of activity, in words. Empty for other sources."""
        return "" if self.silent_days is None else f"{wording.span(self.silent_days, 'days')} of silence"

    @property
    def first_exit(self) -> float:
        """The tenure by which those who came once have left. Up to there, the curves show the rule of silence."""
        return 0.0 if self.silent_days is None else (self.silent_days + 1) / days_in(self.unit)

    @property
    def period(self) -> str:
        return "month" if self.is_dated else self.unit.removesuffix("s")

    @property
    def units_per_period(self) -> float:
        return days_in(self.period) / days_in(self.unit)

    def span(self, time: float) -> str:
        return wording.span(time, self.unit)

    def about(self, time: float) -> str:
        """For an estimate, or for a month in days: 8.9 months, 30 days."""
        is_fine_enough = time >= 30 and self.unit in ("days", "weeks")
        return self.span(round(time, 0 if is_fine_enough else 1 if time >= 1 else 2))

    def months_ahead(self, time: float) -> str:
        """Whole months are told apart badly in tenths of a year or a quarter."""
        months = time * days_in(self.unit) / days_in("month")
        return wording.span(round(months), "months") if days_in(self.unit) > days_in("month") else self.about(time)

    def rate(self, per_unit: float) -> str:
        """A churn rate for one `period`."""
        return wording.percent(per_unit * self.units_per_period)

    def money(self, amount: float | None) -> str:
        return wording.money(amount, self.currency)

    def recurring(self, per_unit: float) -> str:
        """Revenue for one `period`."""
        return self.money(per_unit * self.units_per_period)
