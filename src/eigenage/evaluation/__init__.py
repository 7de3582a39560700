"""From trained networks to predictions and the results table."""
