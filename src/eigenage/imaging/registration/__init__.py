"""Fitting a brain to the template: its pose, its warp, and its maps in the template's space."""
