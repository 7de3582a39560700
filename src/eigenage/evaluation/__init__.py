"""From fitted members to predictions and the results table."""
