"""From a grey-matter map to 2D channels."""
