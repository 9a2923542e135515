import os

os.environ["MKL_CBWR"] = "COMPATIBLE"  # or torch's warps would depend on the processor
