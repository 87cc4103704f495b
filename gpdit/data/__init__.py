"""The book's own data sets: the ball video, the departures and the weather (Chapters 11 to 13)."""

from gpdit.data.weather import weather_path

__all__ = ["weather_path"]
