"""White balance as a transform in a PyTorch data loader.

python examples/pytorch_loader.py FOLDER_OF_PHOTOS_OF_ONE_SIZE
"""

import sys
from pathlib import Path

import cv2
import torch

import greycard


def balanced_tensor(rgb):
    return torch.from_numpy(greycard.correct(rgb)).permute(2, 0, 1) / 255


class Photos(torch.utils.data.Dataset):
    def __init__(self, folder, transform):
        self.paths, self.transform = sorted(Path(folder).iterdir()), transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(cv2.imread(str(self.paths[index]), cv2.IMREAD_COLOR_RGB))


if __name__ == "__main__":
    for batch in torch.utils.data.DataLoader(Photos(sys.argv[1], balanced_tensor), batch_size=8, num_workers=2):
        print(f"batch of {tuple(batch.shape)}, mean r, g, b {batch.mean((0, 2, 3)).numpy().round(2)}")
