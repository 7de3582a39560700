"""The three-view network and its training."""
