"""From a table in the user's columns to arrays in the unit box."""
