"""CPU kernels of the store: packing, counting, the products, imputation and kinship."""
