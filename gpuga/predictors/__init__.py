"""What predicts: the terms of a few markers, the whole genome, or one SVM."""
