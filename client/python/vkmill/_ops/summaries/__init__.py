"""Histograms, quantiles and groups: functions that say how values are distributed."""
