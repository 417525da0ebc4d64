"""Resident and lazy arrays, and how a call or a chain of calls becomes a job."""
