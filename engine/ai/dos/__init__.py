"""The DOS computer players."""
