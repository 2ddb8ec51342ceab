"""The launcher, and what the Snakefile and its jobs call."""
