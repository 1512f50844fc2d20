"""Tables of any kind are read as rows of text: CSV, JSON, Parquet, workbooks and data frames."""
