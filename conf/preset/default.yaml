# @package _global_
# The defaults themselves are in gpuga/settings.py.
preset: default
