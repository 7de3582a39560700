"""The predictors, and how they are fitted."""
