"""What the Python API returns. Each result prints as the command does, and dumps to JSON."""
