"""Weight files and tables, as people bring them."""
