"""Reading text as people save it, and writing any file whole or not at all."""
