"""Names the kinds of notebook output. Jupyter's server imports this, so it imports nothing."""

# A link to a widget in the running kernel. JupyterLab shows an error if that kernel is gone.
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
