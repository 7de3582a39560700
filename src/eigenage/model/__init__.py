"""A saved model: its card, weights and calibration, and predicting with it."""
