"""Release 0.1.0's type stub imported `Operator`, `Step` and `Latched` from here, so typed programs may too."""

import sys

from opspec.api import latch, operators, steps

sys.modules.update({f"{__name__}.latch": latch, f"{__name__}.operators": operators, f"{__name__}.steps": steps})
