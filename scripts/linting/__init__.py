"""The parts of scripts/lint."""
