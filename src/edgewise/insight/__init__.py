"""Understanding a fitted model: why it made a prediction, and a report of how well it does."""

from edgewise.insight.explaining import explain
from edgewise.insight.explanation import Explanation, Overview
from edgewise.insight.fit_report import check_report, report_page, write_report

__all__ = ["Explanation", "Overview", "check_report", "explain", "report_page", "write_report"]
