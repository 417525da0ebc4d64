"""The connection to a daemon, and running a job on it."""
