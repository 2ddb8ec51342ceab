"""survpipe beside its peers, on the same data. See docs/performance.md."""
