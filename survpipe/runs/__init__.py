"""Stamps, locking, manifests and publishing."""
