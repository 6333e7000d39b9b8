"""Fitting a method on some families and measuring it on others."""
