# Every key is optional.
name: interlace
database: .interlace/warehouse.duckdb
