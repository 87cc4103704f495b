"""The book's own data sets: the ball, the departures, the weather and the mixtures."""

from gpdit.data.mixtures import named_mixture
from gpdit.data.weather import weather_path

__all__ = ["named_mixture", "weather_path"]
