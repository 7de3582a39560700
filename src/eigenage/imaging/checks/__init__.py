"""What an image shows, and whether it is sound."""
