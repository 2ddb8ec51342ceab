"""The estimators: arrays in, frozen results out. No files, config or plotting."""
