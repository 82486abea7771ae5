"""Libraries that Salt used to carry."""
