"""Polyp re-identification for colonoscopy video."""

import os

# ONNX Runtime reports to its maker over HTTPS unless this is set before it loads. The product is offline.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
