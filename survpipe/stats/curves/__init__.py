"""Estimators without covariates: curves, rates and their tests."""
