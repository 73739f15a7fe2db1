"""For PYTHONPATH: ONNX Runtime fails while the file FAULTS/error exists, and gives NaN while FAULTS/nan does."""

import os
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

ERROR, NAN = (Path(os.environ["FAULTS"], name) for name in ("error", "nan"))
_run = InferenceSession.run


def run(session, names, *arguments, **options):
    outputs = _run(session, names, *arguments, **options)
    if "embedding" not in names:  # a late one among the networks, so that the frame is half done
        return outputs
    if ERROR.exists():
        raise Fail("Failed to allocate memory")
    return [np.full_like(output, np.nan) for output in outputs] if NAN.exists() else outputs


InferenceSession.run = run
