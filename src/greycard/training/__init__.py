"""Training each method that learns, and simulating what it learns from."""
