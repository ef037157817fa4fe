"""Summary statistics in GWAS-SSF, the GWAS Catalog's format: two files for each response."""
