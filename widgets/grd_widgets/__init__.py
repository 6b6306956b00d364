"""What a verb looks like in a notebook: progress, then a card, then buttons."""

from grd_widgets.display import show

__all__ = ["show"]
