"""The Cox model: its likelihood, fit, penalty and residuals."""
