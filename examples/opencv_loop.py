"""Steady colour in an OpenCV capture loop.

python examples/opencv_loop.py CLIP_OR_CAMERA_NUMBER
"""

import sys

import cv2

import greycard

capture = cv2.VideoCapture(int(sys.argv[1]) if sys.argv[1].isdecimal() else sys.argv[1])
tracker = greycard.Tracker(channels="bgr", fps=capture.get(cv2.CAP_PROP_FPS) or 30)
while (frame := capture.read()[1]) is not None:
    light = tracker.update(frame)
    balanced = greycard.correct(frame, light, channels="bgr")
    print(f"{light.temperature:.0f} K, mean b, g, r {balanced.mean((0, 1)).round()}")
