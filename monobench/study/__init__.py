"""Planning, tuning, running and recording a benchmark."""
