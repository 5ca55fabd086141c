"""The reference-difference SVM of Kim and Kim (2001), and its subgroups."""
