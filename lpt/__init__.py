"""A numpy model of OpenVINO's low-precision transformations."""
