"""Rows become spells, and spells the customer table."""
