# @package _global_
# The search of Anekboon et al. (2010), with the rates of their thalassaemia study. Nesting stays on.
preset: paper_thalassemia
predictor: svm
ga:
  population: 1000
  patience: 300
  crossover: 0.7
  mutation: 0.035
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
