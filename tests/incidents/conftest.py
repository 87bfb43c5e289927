from support.page import browser, tab

__all__ = ["browser", "tab"]
