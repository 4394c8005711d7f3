"""The penalty, the step and the loop. Imports torch, but not Optuna, MLflow or pandas."""
