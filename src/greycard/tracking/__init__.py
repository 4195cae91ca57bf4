"""Smoothing over time, outside the estimators: `change` watches the frames, `filter` weighs their lights."""
