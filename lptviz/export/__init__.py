"""Pictures by Graphviz, and the walk-through as one web page."""

from lptviz.export.files import file_name, show
from lptviz.export.pictures import save_match, save_picture
from lptviz.export.walk.page import save_walk

__all__ = ["file_name", "save_match", "save_picture", "save_walk", "show"]
