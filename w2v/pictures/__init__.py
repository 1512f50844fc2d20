"""Plots and the map: the only code that needs the plot extra."""
