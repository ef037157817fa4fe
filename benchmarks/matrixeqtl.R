# Tests every pair with MatrixEQTL. Reads raw doubles, and prints the engine's best time and its pairs.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[1])
suppressMessages(library(MatrixEQTL))
read <- function(name) {
  path <- file.path(arguments[2], name)
  sliced <- SlicedData$new(matrix(readBin(path, "double", file.size(path) / 8), ncol = n))
  if (sliced$nRows() > 2000) sliced$ResliceCombined(2000)
  sliced
}
X <- read("X")
Y <- read("Y")
seconds <- Inf
for (run in 1:3) {
  capture.output(seconds <- min(seconds, system.time(found <- suppressMessages(
    Matrix_eQTL_engine(X, Y, output_file_name = NULL, pvOutputThreshold = 1e-5, verbose = FALSE)
  ))[["elapsed"]]))
}
cat(seconds, sum(found$all$eqtls$FDR <= 0.05), "\n")
