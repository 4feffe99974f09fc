"""Running and building the book."""
