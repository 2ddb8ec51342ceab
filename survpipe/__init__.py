"""Churn reports from a customer export, and the survival estimators behind them."""

__version__ = "0.1.0"
