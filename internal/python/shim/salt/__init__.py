"""What trees import most from Salt, under Salt's names. It is plan's own code, and holds nothing of Salt."""
