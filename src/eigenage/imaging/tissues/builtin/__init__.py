"""The built-in segmenter. Step numbers are those of docs/segmentation.md."""
