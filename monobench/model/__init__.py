"""Trained models, taken out of a results folder and used on raw rows."""
