# @package _global_
# gpuga search -m input=cohort.bed sweep=kernel
# Both readings of the paper's kernel parameter, at three costs.
hydra:
  sweeper:
    params:
      svm.gamma: 0.5,2
      svm.C: 0.3,1,3
