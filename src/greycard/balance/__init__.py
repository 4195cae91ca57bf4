"""The one path: a picture and a source of its light go in, and a `Result` comes out."""
