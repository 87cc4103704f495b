"""The book's studies. Each module lists its trials at a scale, in ``trials(scale)``."""
