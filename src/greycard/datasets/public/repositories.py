"""Getting some of a GitHub repository's files, at one commit. Git checks every byte against that commit's hash."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from greycard.errors import InputError, MissingExtraError

COMMITS = {
    "shuwei666/DMCC-Cross-sensor-color-constancy": "48d9c361291c25464e7d988f4a7b37370f0ae903",
    "shuwei666/Color-Constancy-PCC": "8268951399d2149332562f8f2176f425bfc1a23e",
    "TheZino/COCOA": "d7645a14877c26d4de8042e0253bde285d1cdea6",
    "huawei-noah/multi_hyp_cc": "dd9818f13a6955d4e686ad17e43a42ea453d17d6",
    "ylhz/tf_to_pytorch_model": "3f4920ade1682e20e6f603dab27a8df5819bb0ee",
    "imazen/codec-corpus": "55decfe826d350815e3af3b5ac69b882fb2943d3",
    "ServiceStack/images": "504cfdaaa870a76409c1d9bdb3d762df9821e315",
    "google/dreambooth": "4f887af7970a06fc0cd3adaa1d0b368547d6a1d0",
    "nairshanker/Final_RICEproject_ImageRecognition_flowers": "fdef40c52e6705b769243213cbb002805d8fdc5a",
    "sumanvithaeadala/EthnicityDetection": "9b001ff28a8a2e7840bcf1c01c8efb97d22471e8",
    "alexeygrigorev/clothing-dataset-small": "11961516512414bf9f6c150a832cfd21b54a6b54",
    "marcusklasson/GroceryStoreDataset": "fc80ba90f803d79d0383df52c5a4ac5de99ff6fc",
}


@dataclass(frozen=True)
class Downloads:
    """A `folder` that keeps each repository between runs."""

    folder: Path

    def _git(self, name: str, *arguments: str, given: str = "") -> str:
        if not (git := shutil.which("git")):
            raise MissingExtraError("downloading needs git; install it")
        command, environment = (
            [git, "-C", str(self.folder / name), *arguments],
            os.environ | {"GIT_TERMINAL_PROMPT": "0"},
        )
        done = subprocess.run(command, input=given, capture_output=True, encoding="utf-8", env=environment)
        if done.returncode:
            cause = " ".join(done.stderr.split()[-30:])
            raise InputError(f"cannot get github.com/{name} ({cause}); the same command goes on from here")
        return done.stdout

    def listing(self, name: str) -> list[str]:
        """All its files' paths, in git's order. Their contents are not downloaded for that."""
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        self._git(name, "init", "--quiet")
        if not self._git(name, "tag", "--list", COMMITS[name][:7]):
            self._git(name, "config", "remote.origin.url", f"https://github.com/{name}")
            self._git(name, "fetch", "--depth=1", "--filter=blob:none", "origin", COMMITS[name])
            self._git(name, "tag", COMMITS[name][:7], COMMITS[name])
        return self._git(name, "ls-tree", "-r", "-z", "--name-only", COMMITS[name]).split("\0")[:-1]

    def checked_out(self, name: str, paths: Iterable[str]) -> Path:
        """A folder that holds these files and folders of it, and no others."""
        self.listing(name)
        patterns = "\n".join("/" + re.sub(r"([*?\[\]\\ ])", r"\\\1", path) for path in paths)
        self._git(name, "sparse-checkout", "set", "--no-cone", "--stdin", given=patterns)
        self._git(name, "checkout", "--quiet", "--force", COMMITS[name])
        return self.folder / name
