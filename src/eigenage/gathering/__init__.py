"""From single scans to one cohort: who is left out, and the features that predictors read."""
