"""Numerical kernels, written once and bound to the CPU or the GPU. `team` explains how.

The packages here group the kernels by what they compute. The modules beside them are the
primitives that kernels are written in, and the processors that run them.
"""
