"""The default forecaster: a hazard for each period of tenure and of the calendar, with all thin evidence shrunk."""
