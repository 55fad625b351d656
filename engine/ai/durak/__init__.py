"""The Durak computer players."""
