"""From kernel text to code that runs: NVRTC, the host compiler and the disk cache."""
