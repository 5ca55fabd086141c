"""Terms: main effects and interactions that likelihood tests admit, and their predictor."""
