"""Artefacts become findings, and findings become the page."""
