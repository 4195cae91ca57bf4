"""The first expert: a posterior over a grid of lights, from learned histograms of colours and edges."""
