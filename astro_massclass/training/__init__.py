"""Recipes, resampling, cross-validation and experiments: the only importer of scikit-learn and imbalanced-learn."""
