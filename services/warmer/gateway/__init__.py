"""The one public door: keys, limits, routing, OpenAPI and the web page."""
