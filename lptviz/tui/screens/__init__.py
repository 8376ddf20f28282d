"""The debugger, the gallery, and what is shown while a model opens."""
