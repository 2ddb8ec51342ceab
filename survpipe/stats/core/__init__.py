"""What the estimators share: checked inputs, the risk set, sums and distributions."""
