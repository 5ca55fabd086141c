# @package _global_
# A long search for interactions of four to six variants. See docs/larger-sets.md.
preset: deep
ga:
  max_sets: 1.0e+9
