"""Converting XML, MathML, HTML and LaTeX to plain text."""
