"""Finished runs: the manifest, publishing, verifying, the history and pruning."""
