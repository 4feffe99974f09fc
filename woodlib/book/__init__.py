"""Running and building the book."""

PLOTLY_TYPE = "application/vnd.plotly.v1+json"
