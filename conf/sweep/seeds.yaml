# @package _global_
# gpuga search -m input=cohort.bed sweep=seeds
# Shows how far the markers and the held-out figure depend on chance.
hydra:
  sweeper:
    params:
      seed: range(0,5)
