"""The two experiments, as ordinary scikit-learn pipelines."""
