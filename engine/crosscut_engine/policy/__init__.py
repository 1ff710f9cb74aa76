"""Portfolio policies: Simon, Weibels and Zimmermann (2022)."""
