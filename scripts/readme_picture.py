"""Draw docs/example.jpg: the synthetic raw as its camera balanced it, and as greycard does."""

from pathlib import Path

import numpy as np
import pyvips

import greycard

root = Path(__file__).parent.parent
before, after = (greycard.correct(root / "examples" / "synthetic.dng", strength=strength) for strength in (0, 1))
pair = np.hstack([before, np.full((len(before), 8, 3), 255, np.uint8), after])
pyvips.Image.new_from_array(pair, interpretation="srgb").jpegsave(root / "docs" / "example.jpg", Q=88, keep="none")
