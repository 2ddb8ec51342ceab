"""`survpipe init`: profiles an export and proposes a commented config."""

from survpipe.ingest.propose.proposal import propose_config

__all__ = ["propose_config"]
