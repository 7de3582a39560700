"""A synthetic cohort, for the demo and the tests."""
