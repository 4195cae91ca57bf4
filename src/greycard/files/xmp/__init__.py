"""XMP: editing a packet in place, reading what it says of a picture, and removing what it points to."""
