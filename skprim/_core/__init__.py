"""The data model, and the base classes of the estimators."""
