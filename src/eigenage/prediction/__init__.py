"""Using a saved model: on new scans, and at a new site."""
