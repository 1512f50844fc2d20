"""This package takes text out of documents and markup, and splits it into words. It needs no compiler."""
