"""Numerical kernels, written once and bound to the CPU or the GPU. `team` explains how."""
