"""What `reading.py` runs: the generated `inputs`, and a function for each in `ours` and in `peers`."""
