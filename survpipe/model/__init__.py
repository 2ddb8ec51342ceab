"""The configured Cox model: its terms, its fit and its predictions."""
