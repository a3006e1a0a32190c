"""The Record page: the rig, its check and calibration, and free or guided recording."""
