"""The default estimator: slopes, shapes and a network, each learnt from all earlier months and then calibrated."""
