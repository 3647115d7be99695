# Runs DNAcopy, the reference CBS:  Rscript dnacopy.R PROBES.tsv OUT_DIR [NAME=VALUE ...]
#
# PROBES.tsv has sample, chrom, start, log2 and perhaps weight, in genome order. Writes OUT_DIR/segments.tsv
# and prints the seconds spent in segment(). The settings are seed, threshold (the level from which a segment
# is called), smooth=TRUE, and any argument of segment(), such as undo.splits=sdundo undo.SD=2.
suppressMessages(library(DNAcopy))

words <- commandArgs(trailingOnly = TRUE)
pairs <- words[-(1:2)]
given <- setNames(lapply(sub(".*=", "", pairs), type.convert, as.is = TRUE), sub("=.*", "", pairs))
own <- list(seed = 1, threshold = 0.15, smooth = FALSE)
settings <- modifyList(own, given)
passed_on <- settings[setdiff(names(settings), names(own))]

probes <- read.delim(words[1], colClasses = c(sample = "character", chrom = "character"))
set.seed(settings$seed)
seconds <- 0
tables <- list()
for (one in split(probes, probes$sample)) {
  profile <- CNA(one$log2, one$chrom, one$start, presorted = TRUE)
  if (settings$smooth) profile <- smooth.CNA(profile)
  passed_on$weights <- one$weight
  began <- Sys.time()
  found <- do.call(segment, c(list(quote(profile), verbose = 0), passed_on))$output
  seconds <- seconds + as.numeric(Sys.time() - began, units = "secs")
  level <- found$seg.mean
  tables[[length(tables) + 1]] <- data.frame(
    sample = one$sample[1], chrom = found$chrom, start = sprintf("%.0f", found$loc.start),
    n_probes = sprintf("%.0f", found$num.mark), log2 = level,
    state = ifelse(abs(level) < settings$threshold, "neutral", ifelse(level < 0, "loss", "gain"))
  )
}

dir.create(words[2], showWarnings = FALSE, recursive = TRUE)
write.table(do.call(rbind, tables), file.path(words[2], "segments.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
cat(seconds, "\n", sep = "")
