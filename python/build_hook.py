"""Builds the engine into the wheel, as its `thresh` command.

GOOS and GOARCH choose another platform than this one. goreleaser has built the executable already, and names it in THRESH_PREBUILT.
"""

import os
import shutil
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The executable is static, so one wheel serves every Python and, on Linux, every C library.
PLATFORMS = {
    ("linux", "amd64"): "manylinux2014_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux2014_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
}


class EngineHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building thresh-mr from source needs Go on PATH; its wheels do not")
        system, machine = self.go("env", "GOOS", "GOARCH").split()
        if (system, machine) not in PLATFORMS:
            raise RuntimeError(f"Thresh runs on Linux and macOS, on amd64 and arm64, and not on {system}/{machine}")
        self.folder = tempfile.TemporaryDirectory()
        if executable := os.environ.get("THRESH_PREBUILT"):
            build_data["extra_metadata"] = {"build/THIRD_PARTY_NOTICES": "THIRD_PARTY_NOTICES"}
        else:
            executable = os.path.join(self.folder.name, "thresh")
            self.go("build", "-ldflags=-s -w", "-o", executable, "./cmd/thresh")
        build_data["shared_scripts"] = {executable: "thresh"}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORMS[system, machine]}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()

    def go(self, *arguments: str) -> str:
        return subprocess.check_output(["go", *arguments], cwd=self.root, env=os.environ | {"CGO_ENABLED": "0"}, text=True)
