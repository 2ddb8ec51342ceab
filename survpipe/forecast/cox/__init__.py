"""The forecast from the Cox model, or from the overall curve where there is none."""
