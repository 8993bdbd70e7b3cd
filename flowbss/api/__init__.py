"""What users hold in Python. The commands are thin layers over these."""
