"""The genetic algorithm of Anekboon et al. (2010), with its operators, seeds and SVM."""
