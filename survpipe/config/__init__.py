"""The config's schema, its reader, and the rules between keys."""
