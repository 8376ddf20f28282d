"""The debugger, the gallery, and the pages that open over them."""
