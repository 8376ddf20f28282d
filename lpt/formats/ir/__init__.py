"""OpenVINO IR, versions 10 and 11, read and written without OpenVINO."""
