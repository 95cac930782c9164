"""A verification's result as text, JSON, Markdown and a web page."""
