"""Pure colour maths: angles, chroma, temperature, transfer curves and adaptation."""
