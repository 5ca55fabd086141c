"""The fused scorer: BoostMode-SVM on cells of genotypes, for the CPU and the GPU."""
