"""The ways to give atoms their label matrices."""
