- id: pgsgate-check
  name: pgsgate check
  description: Refuse a polygenic score's weight file that has a fault, and name the line.
  entry: pgsgate check
  language: python
  # Tables in a folder named weights or scores, NAME.weights.tsv, and the PGS Catalog's file names.
  files: '(?i)((^|/)(weights|scores)/.+|[._-]weights|(^|/)PGS\d{6}[^/]*)\.(txt|tsv|csv|parquet)(\.gz|\.zst)?$'
  # One process for all the files: starting takes longer than checking most of them.
  require_serial: true
