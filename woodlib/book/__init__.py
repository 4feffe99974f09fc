"""What a chapter imports to show its results."""

PLOTLY_TYPE = "application/vnd.plotly.v1+json"
# Opens what stays folded in JupyterLab, also after Run All. The site has a fold of its own.
FOLD = "<details class='folded'><summary>Solution</summary>"
