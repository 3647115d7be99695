# Fits one tumour after another with ASCAT's defaults, and prints each one's purity and ploidy.
# Usage: Rscript ascat.R FOLDER. The folder holds ASCAT's four tables, and receives its pictures.
suppressPackageStartupMessages(library(ASCAT))
setwd(commandArgs(trailingOnly = TRUE)[1])
invisible(capture.output({
  tumours <- ascat.loadData("log2.txt", "baf.txt", "normal_log2.txt", "normal_baf.txt", chrs = 1:22)
  fit <- ascat.runAscat(ascat.aspcf(tumours, out.dir = NA))
}))
cat(sprintf("%s %f %f\n", names(fit$ploidy), fit$aberrantcellfraction, fit$ploidy), sep = "")
