"""What a study can choose: its settings, channels, preprocessing and recipe."""
