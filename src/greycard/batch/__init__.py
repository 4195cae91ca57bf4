"""Many files at once: finding them, naming their outputs, and running the work anywhere."""
