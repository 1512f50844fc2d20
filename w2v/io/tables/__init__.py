"""This package reads tables as rows of text: CSV, JSON, Parquet, workbooks and data frames. Start at `detect`."""
