"""Find the learners' work in folders, zips and exports, as it really arrives."""

from properties.grading.uploads.find import find_uploads
from properties.grading.uploads.text import read_text
from properties.grading.uploads.upload import Upload

__all__ = ["Upload", "find_uploads", "read_text"]
