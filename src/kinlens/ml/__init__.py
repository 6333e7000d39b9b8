"""The estimator contract, calibration, metrics and linear algebra."""
