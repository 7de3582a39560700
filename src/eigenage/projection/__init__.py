"""From maps to 2D channels."""
