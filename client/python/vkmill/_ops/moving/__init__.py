"""Indexing, assignment and joining: functions that put elements in other places."""
