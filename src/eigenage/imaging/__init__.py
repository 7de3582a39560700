"""From an image file to a grey-matter map on the grid."""
