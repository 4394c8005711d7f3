"""The built-in plugins. They use only the public API, like any other package."""
