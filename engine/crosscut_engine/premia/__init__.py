"""Risk premia: Kapetanios and Kempf (2022)."""
