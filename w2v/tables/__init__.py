"""Tables of any kind, as rows of text: CSV, JSON, Parquet, workbooks and data frames."""
