"""BoostMode-SVM, and its four backends."""
