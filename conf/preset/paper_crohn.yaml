# @package _global_
# The search of Anekboon et al. (2010), with the rates of their Crohn's disease study. Nesting stays on.
preset: paper_crohn
predictor: svm
ga:
  population: 1000
  patience: 300
  crossover: 0.8
  mutation: 0.001
  resize: false
  selection: fitness
  metric: accuracy
  size_cost: 0.0
  seeds: false
  racing: false
covariates:
  pcs: 0
validation:
  group_inner_folds: false
