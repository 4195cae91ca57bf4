"""The values that every other room passes around: a camera, an image, a light and a posterior."""
