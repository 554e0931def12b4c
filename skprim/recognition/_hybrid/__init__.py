"""The hybrid recogniser, its network and its training noise."""
