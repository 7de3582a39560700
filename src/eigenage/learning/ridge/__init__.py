"""Ridge regression on tissue volumes, and on channels."""
