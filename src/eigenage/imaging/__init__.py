"""From an image file to its maps, and their place on the grid."""
