"""Layers for any stack. Each function makes a new one, to which more events may be added."""
