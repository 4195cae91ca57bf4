"""Labelled pictures, good photos and tables of estimates: what is trained on and scored."""
