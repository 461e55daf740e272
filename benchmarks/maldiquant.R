# Square root, Savitzky-Golay, SNIP and TIC with MALDIquant, as quickly as it can be asked to.
# Usage: Rscript maldiquant.R AXIS SPECTRA OUTPUT CORES
# AXIS is raw float64; SPECTRA and OUTPUT are raw float32, one spectrum after another.
suppressPackageStartupMessages(library(MALDIquant))
arguments <- commandArgs(trailingOnly = TRUE)
mz <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
bytes <- 4 * length(mz)
count <- file.size(arguments[2]) / bytes
cores <- min(as.integer(arguments[4]), count)

# Each core reads and writes its own share, so no spectrum is copied between processes.
treat <- function(rows) {
  source <- file(arguments[2], "rb")
  target <- file(arguments[3], "r+b")
  seek(source, (rows[1] - 1) * bytes)
  seek(target, (rows[1] - 1) * bytes, rw = "write")
  for (row in rows) {
    spectrum <- createMassSpectrum(mz, readBin(source, "double", length(mz), size = 4))
    spectrum <- transformIntensity(spectrum, method = "sqrt")
    spectrum <- smoothIntensity(spectrum, method = "SavitzkyGolay", halfWindowSize = 10)
    spectrum <- removeBaseline(spectrum, method = "SNIP", iterations = 100)
    spectrum <- calibrateIntensity(spectrum, method = "TIC")
    writeBin(intensity(spectrum), target, size = 4)
  }
  close(source)
  close(target)
}

invisible(file.create(arguments[3]))
results <- parallel::mclapply(parallel::splitIndices(count, cores), treat, mc.cores = cores)
stopifnot(!vapply(results, inherits, TRUE, "try-error"))
