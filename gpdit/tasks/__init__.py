"""What one does with real data: diagnose it, and fill its gaps (Chapter 13)."""

from gpdit.tasks.diagnosis import Diagnosis, diagnose
from gpdit.tasks.imputation import impute

__all__ = ["Diagnosis", "diagnose", "impute"]
